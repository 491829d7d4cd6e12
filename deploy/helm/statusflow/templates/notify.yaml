{{- if and (eq .Values.mode "pipeline") .Values.notify.enabled }}
{{- $process := dict "root" . "name" "notify" "args" (list "notify") "port" 6068 "portName" "metrics" }}
{{ include "statusflow.process" (merge $process .Values.notify) }}
{{- end }}
