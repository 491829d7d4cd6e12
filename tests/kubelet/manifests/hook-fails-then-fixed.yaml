apiVersion: v1
kind: ConfigMap
metadata: {name: settings}
data: {WARM_UP: /no/such/file}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: reranker}
spec:
  selector: {matchLabels: {app: reranker}}
  template:
    metadata: {labels: {app: reranker}}
    spec:
      containers:
        - name: app
          image: example.invalid/app:1
          envFrom: [{configMapRef: {name: settings}}]
          command: [sh, -c, "trap 'exit 0' TERM; sleep 86400 & wait"]
          lifecycle:
            postStart: {exec: {command: [sh, -c, 'sleep 5; cat "$WARM_UP"']}}
