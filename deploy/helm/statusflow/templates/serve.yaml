{{- if .Values.serve.enabled }}
{{- $name := include "statusflow.name" . }}
{{- $isDirect := eq .Values.mode "direct" }}
{{- $persists := ne (include "statusflow.persists" .) "" }}
{{- $args := ternary (list "serve" "--direct") (list "serve") $isDirect }}
{{- $data := dict }}

{{- /* The Pod waits until this Secret exists, so the fleet is never shown without a token. */}}
{{- $token := dict "name" (.Values.serve.tokenSecret | default (printf "%s-serve" $name)) "key" "token" }}
{{- $env := list (dict "name" "STATUSFLOW_TOKEN" "valueFrom" (dict "secretKeyRef" $token)) }}

{{- if and $isDirect .Values.notify.enabled }}
{{- $args = concat $args (list "--notify" "--state" "/var/lib/statusflow/notify.db") }}
{{- $data = dict "emptyDir" (dict "sizeLimit" "256Mi") }}
{{- end }}
{{- if $persists }}
{{- $data = dict "persistentVolumeClaim" (dict "claimName" (.Values.persistence.existingClaim | default $name)) }}
{{- end }}
{{- if .Values.history.postgresqlSecret }}
{{- $url := dict "name" .Values.history.postgresqlSecret "key" "url" }}
{{- $env = append $env (dict "name" "STATUSFLOW_HISTORY" "valueFrom" (dict "secretKeyRef" $url)) }}
{{- else if $persists }}
{{- $env = append $env (dict "name" "STATUSFLOW_HISTORY" "value" "/var/lib/statusflow/history.db") }}
{{- end }}

{{- $process := dict "root" . "name" "serve" "args" $args "port" 8080 "portName" "http" "env" $env "data" $data }}
{{ include "statusflow.process" (merge $process (dict "watches" $isDirect "alone" (or $isDirect $persists)) .Values.serve) }}

{{- if not .Values.serve.tokenSecret }}
---
apiVersion: v1
kind: Secret
metadata:
  {{- include "statusflow.metadata" (list . "serve") | nindent 2 }}
data:
  token: {{ lookup "v1" "Secret" .Release.Namespace $token.name | dig "data" "token" (randAlphaNum 48 | b64enc) }}
{{- end }}

{{- if and $persists (not .Values.persistence.existingClaim) }}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "statusflow.metadata" (list . "") | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with .Values.persistence.storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ .Values.persistence.size | quote }}
{{- end }}
{{- end }}
