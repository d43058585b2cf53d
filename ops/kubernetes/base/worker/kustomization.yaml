# The workers of one egress. An overlay names the egress with a label, as example/egress-a does.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [worker.yaml]
components: [../pod]
