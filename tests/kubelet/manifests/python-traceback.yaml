apiVersion: apps/v1
kind: Deployment
metadata: {name: ranker}
spec:
  selector: {matchLabels: {app: ranker}}
  template:
    metadata: {labels: {app: ranker}}
    spec:
      containers:
        - name: app
          image: example.invalid/python:1
          command: [/usr/bin/python3.11, /serve.py]
          readinessProbe: {tcpSocket: {port: 8080}, timeoutSeconds: 9}
