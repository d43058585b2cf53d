# Until it has run, the pods of a new version exit and are restarted, while those of the old one carry on.
apiVersion: batch/v1
kind: Job
metadata: {name: feedwright-migrate}
spec:
  # A Job cannot be changed, so it must be gone before the next `kubectl apply`.
  ttlSecondsAfterFinished: 60
  template:
    metadata:
      labels: {app.kubernetes.io/component: migrate}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: feedwright
          command: [feedwright, migrate]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 1Gi}
