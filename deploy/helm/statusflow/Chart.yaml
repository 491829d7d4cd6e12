apiVersion: v2
name: statusflow
description: What broke in a cluster, why, and what changed before it.
type: application
version: 0.3.0
appVersion: "0.3.0"
kubeVersion: ">=1.25.0-0"
