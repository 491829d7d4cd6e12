{{- if and (eq .Values.mode "pipeline") .Values.worker.enabled }}
{{- $process := dict "root" . "name" "worker" "args" (list "run") "port" 6066 "portName" "metrics" "grace" 60 }}
{{ include "statusflow.process" (merge $process .Values.worker) }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "statusflow.metadata" (list . "worker") | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "statusflow.selector" . | nindent 6 }}
      app.kubernetes.io/component: worker
{{- end }}
