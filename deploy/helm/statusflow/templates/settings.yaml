{{- with include "statusflow.settings" . }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "statusflow.metadata" (list $ "settings") | nindent 2 }}
data:
  statusflow.toml: |
    {{- . | nindent 4 }}
  {{- with $.Values.serve.access }}
  access.toml: |
    {{- toToml . | nindent 4 }}
  {{- end }}
{{- end }}
