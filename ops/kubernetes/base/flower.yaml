apiVersion: apps/v1
kind: Deployment
metadata: {name: feedwright-flower}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: flower}
  template:
    metadata:
      labels: {app.kubernetes.io/component: flower}
    spec:
      containers:
        - name: feedwright
          command: [feedwright, flower, --listen, "0.0.0.0:5555"]
          ports:
            - {name: http, containerPort: 5555}
          resources:
            requests: {cpu: 50m, memory: 192Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            httpGet: {port: http, path: /healthcheck}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {port: http, path: /healthcheck}
            initialDelaySeconds: 60
            periodSeconds: 20
            timeoutSeconds: 10
---
apiVersion: v1
kind: Service
metadata: {name: feedwright-flower}
spec:
  selector: {app.kubernetes.io/component: flower}
  ports:
    - {name: http, port: 5555, targetPort: http}
