# Every process but the workers. An overlay adds those, once for each egress, from worker/.
# It also supplies the ConfigMap and the Secret, both named `feedwright`: see docs/guides/kubernetes.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [migrate.yaml, beat.yaml, web.yaml, flower.yaml]
components: [pod]
