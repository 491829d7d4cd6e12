apiVersion: apps/v1
kind: DaemonSet
metadata: {name: gpu-exporter}
spec:
  selector: {matchLabels: {app: gpu-exporter}}
  template:
    metadata: {labels: {app: gpu-exporter}}
    spec:
      containers:
        - name: app
          image: example.invalid/app:1
          command: [sh, -c, "trap 'exit 143' TERM; sleep 86400 & wait"]
          volumeMounts: [{name: driver, mountPath: /driver, readOnly: true}]
      volumes:
        - {name: driver, hostPath: {path: /usr/lib, type: Directory}}
