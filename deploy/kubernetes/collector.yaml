# Written by ./dev manifests from deploy/helm/statusflow. Change it with an overlay.
apiVersion: v1
kind: Service
metadata:
  name: statusflow-collector
  labels: {app.kubernetes.io/component: collector}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: collector}
  ports:
  - {name: metrics, port: 6067, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: statusflow-collector
  labels: {app.kubernetes.io/component: collector}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/component: collector}
  template:
    metadata:
      labels: {app.kubernetes.io/component: collector}
      annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '6067'}
    spec:
      serviceAccountName: statusflow-collector
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        fsGroup: 10001
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: collector
        image: statusflow:latest
        args: [collect, --host, '', --port, '6067']
        envFrom:
        - configMapRef: {name: statusflow}
        - secretRef: {name: statusflow, optional: true}
        ports:
        - {name: metrics, containerPort: 6067}
        startupProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 2
          timeoutSeconds: 2
          failureThreshold: 60
        livenessProbe:
          httpGet: {path: /healthz, port: metrics}
          periodSeconds: 15
          timeoutSeconds: 10
          failureThreshold: 4
        readinessProbe:
          httpGet: {path: /readyz, port: metrics}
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
