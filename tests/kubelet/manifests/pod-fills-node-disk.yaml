apiVersion: v1
kind: Pod
metadata: {name: notebook}
spec:
  containers:
    - name: app
      image: example.invalid/app:1
      # Leaves 500 MiB, which is below the kubelet's threshold of a tenth of the disk.
      command:
        - sh
        - -c
        - |
          sleep 30
          fallocate -l `df -Pm /data | awk 'END {print $4 - 500}'`M /data/corpus
          sleep 86400 & wait
      volumeMounts: [{name: data, mountPath: /data}]
  volumes:
    - {name: data, emptyDir: {}}
