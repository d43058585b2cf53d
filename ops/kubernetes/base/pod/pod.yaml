apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # A worker exits within 25 seconds of SIGTERM.
      terminationGracePeriodSeconds: 30
      # With the container's own, this meets the `restricted` Pod Security Standard.
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: feedwright
          image: feedwright
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          envFrom:
            - configMapRef: {name: feedwright}
          env:
            - {name: FEEDWRIGHT_DATABASE_URL_FILE, value: /run/secrets/feedwright/database-url}
            - {name: FEEDWRIGHT_REDIS_URL_FILE, value: /run/secrets/feedwright/redis-url}
            - {name: FEEDWRIGHT_API_TOKEN_FILE, value: /run/secrets/feedwright/api-token}
          volumeMounts:
            - {name: secrets, mountPath: /run/secrets/feedwright, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: secrets
          secret: {secretName: feedwright, defaultMode: 0440}
        # On disk, because large downloads wait here so as not to fill the memory.
        - name: tmp
          emptyDir: {}
