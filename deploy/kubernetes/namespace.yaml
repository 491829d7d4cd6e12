apiVersion: v1
kind: Namespace
metadata:
  name: statusflow
  labels:
    pod-security.kubernetes.io/enforce: restricted
