apiVersion: apps/v1
kind: Deployment
metadata:
  name: stepwatch
spec:
  replicas: 2
  # A new release may migrate the database, which no older replica may still be using.
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: stepwatch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: stepwatch
    spec:
      # The Service would otherwise set STEPWATCH_PORT to tcp://..., which is no port.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: stepwatch
          image: stepwatch
          ports:
            - name: http
              containerPort: 8765
          envFrom:
            - configMapRef:
                name: stepwatch-settings
            - secretRef:
                name: stepwatch
          env:
            # Required by name: without it, each pod would keep results in a SQLite file of its own.
            - name: STEPWATCH_DB
              valueFrom:
                secretKeyRef:
                  name: stepwatch
                  key: STEPWATCH_DB
          # An hour, so that a long migration is not killed and begun again.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 720
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          # A restart does not mend a database that is down, so this asks only for the port.
          livenessProbe:
            tcpSocket: {port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            # Two parse workers at their cap of 4 GiB, and the server.
            limits: {memory: 10Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: scratch
              mountPath: /tmp
      volumes:
        - name: scratch
          emptyDir: {}
