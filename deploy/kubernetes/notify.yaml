# Written by ./dev manifests from deploy/helm/statusflow. Change it with an overlay.
apiVersion: v1
kind: Service
metadata:
  name: statusflow-notify
  labels: {app.kubernetes.io/component: notify}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: notify}
  ports:
  - {name: metrics, port: 6068, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: statusflow-notify
  labels: {app.kubernetes.io/component: notify}
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: notify}
  template:
    metadata:
      labels: {app.kubernetes.io/component: notify}
      annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '6068'}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/component: notify}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext:
        fsGroup: 10001
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: notify
        image: statusflow:latest
        args: [notify, --host, '', --port, '6068']
        envFrom:
        - configMapRef: {name: statusflow}
        - secretRef: {name: statusflow, optional: true}
        ports:
        - {name: metrics, containerPort: 6068}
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
          requests: {cpu: 50m, memory: 192Mi}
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
