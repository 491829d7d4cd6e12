apiVersion: v1
kind: ConfigMap
metadata: {name: warehouse}
data: {TOKEN: valid}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: refresh-features}
spec:
  schedule: "* * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 0
      template:
        spec:
          restartPolicy: Never
          initContainers:
            - name: fetch
              image: example.invalid/app:1
              envFrom: [{configMapRef: {name: warehouse}}]
              command: [sh, -c, 'sleep 3; [ "$TOKEN" = valid ] || exit 22']
          containers:
            - {name: app, image: "example.invalid/app:1", command: [sleep, "3"]}
