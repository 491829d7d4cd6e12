{{- $name := printf "%s-collector" (include "statusflow.name" .) }}
{{- /* A release's name is unique only in its namespace. */}}
{{- $role := ternary $name (printf "%s-%s" $name .Release.Namespace) (eq .Release.Namespace "statusflow") }}
{{- $accounts := ternary (list "collector") list (ne (include "statusflow.watches" .) "") }}
{{- if and (eq .Values.mode "pipeline") .Values.serviceAccount.annotations }}
{{- $accounts = append $accounts "" }}
{{- end }}
{{- range empty .Values.serviceAccount.name | ternary $accounts list }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "statusflow.metadata" (list $ .) | nindent 2 }}
  {{- with $.Values.serviceAccount.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}

{{- if and .Values.rbac.create (include "statusflow.watches" .) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ $role }}
  labels:
    {{- include "statusflow.labels" . | nindent 4 }}
rules:
  {{- range .Files.Get "files/kinds.yaml" | fromYamlArray }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ ternary .resources (without .resources "configmaps") $.Values.rbac.configMaps | toJson }}
    verbs: [list, watch]
  {{- end }}
  {{- range .Files.Get "files/lookups.yaml" | fromYamlArray }}
  {{- if or (include "statusflow.readsLogs" $) (not (has "pods/log" .resources)) }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: {{ toJson .verbs }}
  {{- end }}
  {{- end }}
  {{- if .Values.settings.watch_secret_metadata }}
  - apiGroups: [""]
    resources: [secrets]
    verbs: [list, watch]
  {{- end }}
  {{- range .Values.rbac.extraRules }}
  - apiGroups: {{ toJson .apiGroups }}
    resources: {{ toJson .resources }}
    verbs: [list, watch]
  {{- end }}
{{- range .Values.settings.namespaces | default (list "") | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ empty . | ternary "ClusterRoleBinding" "RoleBinding" }}
metadata:
  name: {{ $role }}
  {{- with . }}
  namespace: {{ quote . }}
  {{- end }}
  labels:
    {{- include "statusflow.labels" $ | nindent 4 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: {{ $role }}
subjects:
  - kind: ServiceAccount
    name: {{ include "statusflow.watchingAccount" $ }}
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- end }}
