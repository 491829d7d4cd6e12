{{- define "statusflow.name" -}}
{{- $name := ternary .Release.Name (printf "%s-statusflow" .Release.Name) (contains "statusflow" .Release.Name) -}}
{{- $name | trunc 52 | trimSuffix "-" -}}
{{- end -}}

{{- define "statusflow.selector" -}}
app.kubernetes.io/name: statusflow
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "statusflow.labels" -}}
{{ include "statusflow.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* A name and labels. It takes the root and the name's end, which may be empty. */}}
{{- define "statusflow.metadata" -}}
{{- $root := first . -}}
name: {{ printf "%s-%s" (include "statusflow.name" $root) (last .) | trimSuffix "-" }}
namespace: {{ $root.Release.Namespace | quote }}
labels:
  {{- include "statusflow.labels" $root | nindent 2 }}
{{- end -}}

{{/* The Secret that holds the page's token. */}}
{{- define "statusflow.tokenSecret" -}}
{{- .Values.serve.tokenSecret | default (printf "%s-serve" (include "statusflow.name" .)) -}}
{{- end -}}

{{/* Not empty if some Pod watches the cluster. One that reads Cloudpods needs no rights there. */}}
{{- define "statusflow.watches" -}}
{{- if and (or (eq .Values.mode "direct") .Values.collector.enabled) (not .Values.settings.cloudpods) }}yes{{ end -}}
{{- end -}}

{{/* The account of that Pod. */}}
{{- define "statusflow.watchingAccount" -}}
{{- .Values.serviceAccount.name | default (printf "%s-collector" (include "statusflow.name" .)) | quote -}}
{{- end -}}

{{/*
OpenShift gives each namespace its own range of ids, and refuses a Pod that asks for others. A parent chart cannot remove
the image's ids with null, because Helm puts a subchart's defaults back. Ids that the user chose are kept.
*/}}
{{- define "statusflow.podSecurityContext" -}}
{{- $context := deepCopy (.Values.podSecurityContext | default dict) -}}
{{- $isFound := and (eq (toString .Values.openShift) "auto") (.Capabilities.APIVersions.Has "security.openshift.io/v1") -}}
{{- if or $isFound (eq (toString .Values.openShift) "true") -}}
{{- range list "runAsUser" "runAsGroup" "fsGroup" -}}
{{- if eq (int (get $context .)) 10001 }}{{ $_ := unset $context . }}{{ end -}}
{{- end -}}
{{- end -}}
{{- toYaml $context -}}
{{- end -}}

{{/* Not empty if the page's Pod has the volume. */}}
{{- define "statusflow.persists" -}}
{{- $isNeeded := or (eq .Values.mode "direct") (not .Values.history.postgresqlSecret) -}}
{{- if and .Values.persistence.enabled .Values.serve.enabled $isNeeded }}yes{{ end -}}
{{- end -}}

{{/* The values of notify's own volume, if it has one. `helm upgrade --reuse-values` may bring none of them. */}}
{{- define "statusflow.stateVolume" -}}
{{- $given := .Values.notify.persistence | default dict -}}
{{- if and (eq .Values.mode "direct") .Values.notify.enabled (dig "enabled" true $given) -}}
{{- merge (deepCopy $given) (dict "size" "1Gi" "storageClass" .Values.persistence.storageClass) | toYaml -}}
{{- end -}}
{{- end -}}

{{/* A claim that outlasts the release. It takes the root, the name's end and the volume's values. */}}
{{- define "statusflow.claim" -}}
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  {{- include "statusflow.metadata" (initial .) | nindent 2 }}
  annotations:
    helm.sh/resource-policy: keep
spec:
  accessModes: [ReadWriteOnce]
  {{- with (last .).storageClass }}
  storageClassName: {{ quote . }}
  {{- end }}
  resources:
    requests:
      storage: {{ (last .).size | quote }}
{{- end -}}

{{/* Not empty if logs are read. YAML reads a bare `off` as false. */}}
{{- define "statusflow.readsLogs" -}}
{{- if and .Values.rbac.logs (not (has (toString .Values.settings.logs) (list "off" "false"))) }}yes{{ end -}}
{{- end -}}

{{/* The settings file, if there is anything in it. */}}
{{- define "statusflow.settings" -}}
{{- $settings := deepCopy .Values.settings -}}
{{- if .Values.rules.configMap -}}
{{- $_ := set $settings "rules" (list "/etc/statusflow/rules") -}}
{{- end -}}
{{- if .Values.serve.access -}}
{{- $_ := set $settings "access" "/etc/statusflow/settings/access.toml" -}}
{{- end -}}
{{- if not (include "statusflow.readsLogs" .) -}}
{{- $_ := set $settings "logs" "off" -}}
{{- end -}}
{{- if $settings }}{{ toToml $settings }}{{ end -}}
{{- end -}}
