apiVersion: apps/v1
kind: Deployment
metadata: {name: feedwright-beat}
spec:
  # Two beats are harmless, and dispatch then outlives a node.
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: beat}
  template:
    metadata:
      labels: {app.kubernetes.io/component: beat}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: beat}
      containers:
        - name: feedwright
          command: [feedwright, beat]
          resources:
            requests: {cpu: 100m, memory: 192Mi}
            limits: {memory: 512Mi}
          readinessProbe:
            exec: {command: [python, -m, crawler.monitor.alive, beat]}
            periodSeconds: 15
            timeoutSeconds: 10
          livenessProbe:
            exec: {command: [python, -m, crawler.monitor.alive, --running, beat]}
            initialDelaySeconds: 60
            periodSeconds: 60
            timeoutSeconds: 20
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: feedwright-beat}
spec:
  maxUnavailable: 1
  # No pod is ready while the database is down, and that must not block the draining of a node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: beat}
