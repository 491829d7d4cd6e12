apiVersion: apps/v1
kind: Deployment
metadata:
  name: statusflow-serve
  labels:
    app.kubernetes.io/component: serve
spec:
  # Each holds every record in memory. More may run, but a stream resumes only on the one that began it.
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: serve
  template:
    metadata:
      labels:
        app.kubernetes.io/component: serve
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8080"
    spec:
      automountServiceAccountToken: false
      # A Service named statusflow would set STATUSFLOW_PORT to a URL.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: serve
          image: statusflow
          args: [serve, --host, 0.0.0.0, --port, "8080"]
          env:
            # The Pod waits until this Secret exists, so the fleet is never shown without a token.
            - name: STATUSFLOW_TOKEN
              valueFrom:
                secretKeyRef: {name: statusflow-serve, key: token}
          envFrom:
            - configMapRef:
                name: statusflow
            # For STATUSFLOW_SASL_PASSWORD and the like.
            - secretRef:
                name: statusflow
                optional: true
          ports:
            - name: http
              containerPort: 8080
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir:
            sizeLimit: 64Mi
---
apiVersion: v1
kind: Service
metadata:
  name: statusflow-serve
  labels:
    app.kubernetes.io/component: serve
spec:
  selector:
    app.kubernetes.io/component: serve
  ports:
    - name: http
      port: 8080
      targetPort: http
