apiVersion: apps/v1
kind: Deployment
metadata: {name: feedwright-worker}
spec:
  # It has no `replicas`, or each `kubectl apply` would undo the autoscaler's work.
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
    spec:
      containers:
        - name: feedwright
          command: [feedwright, worker, --egress, $(EGRESS), --name, worker]
          env:
            - name: EGRESS
              valueFrom:
                fieldRef: {fieldPath: "metadata.labels['egress']"}
          # A worker uses one core at most. The memory above its request is for the largest feeds.
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 2Gi}
          readinessProbe:
            exec: {command: [python, -m, crawler.monitor.alive, worker, worker]}
            periodSeconds: 15
            timeoutSeconds: 10
          livenessProbe:
            exec: {command: [python, -m, crawler.monitor.alive, --running, worker, worker]}
            initialDelaySeconds: 60
            periodSeconds: 60
            timeoutSeconds: 20
            # Longer than FEEDWRIGHT_PARSE_TIMEOUT, after which a stuck worker names its feed and exits.
            failureThreshold: 6
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: feedwright-worker}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: feedwright-worker}
  minReplicas: 1
  # Each worker opens up to FEEDWRIGHT_DATABASE_POOL_SIZE connections.
  maxReplicas: 8
  metrics:
    - type: External
      external:
        metric: {name: feedwright_workers_needed}
        target: {type: AverageValue, averageValue: "1"}
  behavior:
    # The metric asks for enough workers to clear a backlog in five minutes, so keep them for that long.
    scaleDown: {stabilizationWindowSeconds: 300}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: feedwright-worker}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
