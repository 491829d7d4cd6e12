apiVersion: apps/v1
kind: Deployment
metadata: {name: whisper}
spec:
  strategy: {type: Recreate}
  selector: {matchLabels: {app: whisper}}
  template:
    metadata: {labels: {app: whisper}}
    spec:
      initContainers:
        # The model of version 2 is the large one.
        - {name: download, image: "example.invalid/app:1", command: [sh, -c, '[ "$VERSION" = 1 ] || sleep 60']}
      containers:
        - name: app
          image: example.invalid/app:1
          command: [sh, -c, '[ "$VERSION" = 1 ] || sleep 75; httpd -f -p 8080']
          ports: [{containerPort: 8080}]
          readinessProbe: {tcpSocket: {port: 8080}, periodSeconds: 10, timeoutSeconds: 9}
