apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../../base/worker]
nameSuffix: -b
# This label gives the workers their --egress, and the autoscaler its series of the metric.
labels:
  - pairs: {egress: b}
    includeSelectors: true
    fields:
      - {kind: HorizontalPodAutoscaler, path: spec/metrics/external/metric/selector/matchLabels, create: true}
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/nodeSelector, value: {egress: b}}
