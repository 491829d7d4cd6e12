apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: embedder}
spec:
  minAvailable: 1
  selector: {matchLabels: {app: embedder}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: embedder}
spec:
  replicas: 2
  selector: {matchLabels: {app: embedder}}
  template:
    metadata: {labels: {app: embedder}}
    spec:
      terminationGracePeriodSeconds: 20
      containers:
        - name: app
          image: example.invalid/app:1
          command: [sh, -c, "sleep 25; httpd -f -p 8080"]
          ports: [{containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 10, timeoutSeconds: 9}
          lifecycle:
            preStop: {exec: {command: [sh, -c, "exit 1"]}}
