apiVersion: apps/v1
kind: StatefulSet
metadata: {name: llm}
spec:
  selector: {matchLabels: {app: llm}}
  template:
    metadata: {labels: {app: llm}}
    spec:
      terminationGracePeriodSeconds: 10
      containers:
        - name: app
          image: example.invalid/app:1
          command: [sh, -c, "sleep 600; httpd -f -p 8080"]
          ports: [{containerPort: 8080}]
          resources: {limits: {memory: 256Mi}}
          startupProbe: {tcpSocket: {port: 8080}, periodSeconds: 10, timeoutSeconds: 9, failureThreshold: 3}
