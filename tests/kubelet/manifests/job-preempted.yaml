apiVersion: batch/v1
kind: Job
metadata: {name: finetune}
spec:
  backoffLimit: 0
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.invalid/app:1
          command: [sh, -c, "trap 'sleep 5; exit 143' TERM; sleep 86400 & wait"]
          resources: {limits: {nvidia.com/gpu: 8}}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: serving}
value: 1000
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: chat}
spec:
  replicas: 0
  selector: {matchLabels: {app: chat}}
  template:
    metadata: {labels: {app: chat}}
    spec:
      priorityClassName: serving
      containers:
        - {name: app, image: "example.invalid/app:1", resources: {limits: {nvidia.com/gpu: 4}}}
