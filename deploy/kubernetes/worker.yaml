# Written by ./dev manifests from deploy/helm/statusflow. Change it with an overlay.
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: statusflow-worker}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
---
apiVersion: v1
kind: Service
metadata:
  name: statusflow-worker
  labels: {app.kubernetes.io/component: worker}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/component: worker}
  ports:
  - {name: metrics, port: 6066, targetPort: metrics}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: statusflow-worker
  labels: {app.kubernetes.io/component: worker}
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: worker}
  template:
    metadata:
      labels: {app.kubernetes.io/component: worker}
      annotations: {prometheus.io/scrape: 'true', prometheus.io/port: '6066'}
    spec:
      automountServiceAccountToken: false
      topologySpreadConstraints:
      - maxSkew: 1
        topologyKey: kubernetes.io/hostname
        whenUnsatisfiable: ScheduleAnyway
        labelSelector:
          matchLabels: {app.kubernetes.io/component: worker}
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        fsGroup: 10001
        runAsGroup: 10001
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
      - name: worker
        image: statusflow:latest
        args: [run, --host, '', --port, '6066']
        envFrom:
        - configMapRef: {name: statusflow}
        - secretRef: {name: statusflow, optional: true}
        ports:
        - {name: metrics, containerPort: 6066}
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
          requests: {cpu: 250m, memory: 384Mi}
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
