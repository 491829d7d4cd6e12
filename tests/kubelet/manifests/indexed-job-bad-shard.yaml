apiVersion: batch/v1
kind: Job
metadata: {name: tokenize}
spec:
  completionMode: Indexed
  completions: 3
  parallelism: 3
  backoffLimitPerIndex: 1
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: app
          image: example.invalid/app:1
          env:
            - name: FAILURES
              valueFrom: {fieldRef: {fieldPath: "metadata.annotations['batch.kubernetes.io/job-index-failure-count']"}}
          command:
            - sh
            - -c
            - |
              case $JOB_COMPLETION_INDEX/$FAILURES in
                0/0) sleep 3; exit 75;;
                2/*) sleep 30; exit 65;;
                *) sleep 15;;
              esac
