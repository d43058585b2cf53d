# What all of Feedwright's pods have in common.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
labels:
  - pairs: {app.kubernetes.io/name: feedwright}
    includeSelectors: true
patches:
  - target: {kind: Deployment|Job}
    path: pod.yaml
