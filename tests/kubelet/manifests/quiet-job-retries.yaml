apiVersion: batch/v1
kind: Job
metadata: {name: evaluate}
spec:
  template:
    spec:
      restartPolicy: OnFailure
      containers:
        - name: app
          image: example.invalid/app:1
          command: [sh, -c, "echo >>/state/tries; sleep 10; [ `wc -l </state/tries` -gt 2 ] || exit 75; sleep 110"]
          volumeMounts: [{name: state, mountPath: /state}]
      volumes:
        - {name: state, emptyDir: {}}
