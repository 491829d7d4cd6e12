# Written by ./dev manifests from deploy/helm/statusflow. Change it with an overlay.
apiVersion: v1
kind: Service
metadata:
  name: statusflow-serve
  labels: {app.kubernetes.io/component: serve}
spec:
  selector: {app.kubernetes.io/component: serve}
  ports:
  - {name: http, port: 8080, targetPort: http}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: statusflow-serve
  labels: {app.kubernetes.io/component: serve}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: serve}
  template:
    metadata:
      labels: {app.kubernetes.io/component: serve}
      annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '8080'}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/component: serve}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        fsGroup: 10001
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: serve
        image: statusflow:latest
        args: [serve, --host, '', --port, '8080']
        env:
        - name: STATUSFLOW_TOKEN
          valueFrom:
            secretKeyRef: {key: token, name: statusflow-serve}
        envFrom:
        - configMapRef: {name: statusflow}
        - secretRef: {name: statusflow, optional: true}
        ports:
        - {name: http, containerPort: 8080}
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
          limits: {memory: 1Gi}
          requests: {cpu: 100m, memory: 256Mi}
        securityContext:
          allowPrivilegeEscalation: false
          readOnlyRootFilesystem: true
          capabilities:
            drop: [ALL]
        volumeMounts:
        - {name: tmp, mountPath: /tmp}
      volumes:
      - name: tmp
        emptyDir: {sizeLimit: 64Mi}
