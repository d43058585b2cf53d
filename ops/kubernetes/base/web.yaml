apiVersion: apps/v1
kind: Deployment
metadata: {name: feedwright-web}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: web}
  template:
    metadata:
      labels: {app.kubernetes.io/component: web}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/component: web}
      containers:
        - name: feedwright
          command: [feedwright, serve]
          env:
            - {name: FEEDWRIGHT_LISTEN, value: "0.0.0.0:8400"}
          ports:
            - {name: http, containerPort: 8400}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
          startupProbe:
            httpGet: {port: http, path: /healthz}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {port: http, path: /readyz}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: http, path: /healthz}
            periodSeconds: 20
            timeoutSeconds: 10
          lifecycle:
            # Requests still arrive for a moment after a pod has been taken out of its Service.
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata: {name: feedwright-web}
spec:
  selector: {app.kubernetes.io/component: web}
  ports:
    - {name: http, port: 8400, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: feedwright-web}
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/component: web}
