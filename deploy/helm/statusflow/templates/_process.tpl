{{/*
A Deployment and its Service. It takes:
  root, name, args, port, portName, replicas, resources
  watches  it gets the token of the account that may watch
  alone    two must never run at once
  env, data and state (each a volume's source), grace (seconds)
  access   the content of the access file, whose change restarts it
  copyState  a command that runs first, with both volumes
*/}}
{{- define "statusflow.process" -}}
{{- $values := .root.Values -}}
{{- $name := include "statusflow.name" .root -}}
{{- $settings := include "statusflow.settings" .root -}}
{{- $selector := printf "%s\napp.kubernetes.io/component: %s" (include "statusflow.selector" .root) .name -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "statusflow.metadata" (list .root .name) | nindent 2 }}
    app.kubernetes.io/component: {{ .name }}
spec:
  replicas: {{ .replicas }}
  {{- if .alone }}
  strategy:
    type: Recreate
  {{- end }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) $values.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- if not $values.monitoring.serviceMonitor }}
        prometheus.io/scrape: "true"
        prometheus.io/port: {{ .port | quote }}
        {{- end }}
        {{- with $settings }}
        checksum/settings: {{ sha256sum . | quote }}
        {{- end }}
        {{- with .access }}
        checksum/access: {{ toJson . | sha256sum | quote }}
        {{- end }}
        {{- with $values.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- if .watches }}
      {{- if $values.serviceAccount.name }}
      {{- /* Your account may turn this off. */}}
      automountServiceAccountToken: true
      {{- end }}
      serviceAccountName: {{ include "statusflow.watchingAccount" .root }}
      {{- else }}
      automountServiceAccountToken: false
      {{- if $values.serviceAccount.name }}
      serviceAccountName: {{ quote $values.serviceAccount.name }}
      {{- else if $values.serviceAccount.annotations }}
      serviceAccountName: {{ $name }}
      {{- end }}
      {{- end }}
      {{- if not .alone }}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- $selector | nindent 14 }}
      {{- end }}
      {{- /* A Service named statusflow would set STATUSFLOW_PORT to a URL. */}}
      enableServiceLinks: false
      terminationGracePeriodSeconds: {{ .grace | default 30 }}
      securityContext:
        {{- include "statusflow.podSecurityContext" .root | nindent 8 }}
      {{- range $field := list "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      {{- with $values.image.pullSecrets }}
      imagePullSecrets:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- if .copyState }}
      initContainers:
        - name: copy-state
          {{- include "statusflow.image" .root | nindent 10 }}
          command: {{ toJson .copyState }}
          {{- include "statusflow.confinement" . | nindent 10 }}
          volumeMounts:
            - {name: data, mountPath: /var/lib/statusflow, readOnly: true}
            - {name: state, mountPath: /var/lib/statusflow-notify}
      {{- end }}
      containers:
        - name: {{ .name }}
          {{- include "statusflow.image" .root | nindent 10 }}
          {{- /* An empty host is every address, of IPv4 and IPv6. 0.0.0.0 and :: are each only one of them. */}}
          args: {{ concat .args (list "--host" "" "--port" (toString .port)) | toJson }}
          {{- $config := ternary (list (dict "name" "STATUSFLOW_CONFIG" "value" "/etc/statusflow/settings/statusflow.toml")) list (ne $settings "") }}
          {{- with concat $config (.env | default list) $values.env }}
          env:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- with $values.envFrom }}
          envFrom:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          ports:
            - name: {{ .portName }}
              containerPort: {{ .port }}
          startupProbe:
            httpGet: {path: /healthz, port: {{ .portName }}}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: {{ .portName }}}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 4
          readinessProbe:
            httpGet: {path: /readyz, port: {{ .portName }}}
            periodSeconds: 5
            timeoutSeconds: 5
          {{- include "statusflow.confinement" . | nindent 10 }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            {{- if $settings }}
            - {name: settings, mountPath: /etc/statusflow/settings, readOnly: true}
            {{- end }}
            {{- if $values.rules.configMap }}
            - {name: rules, mountPath: /etc/statusflow/rules, readOnly: true}
            {{- end }}
            {{- range $number, $secret := $values.secretFiles }}
            - {name: secret-{{ $number }}, mountPath: /etc/statusflow/secrets/{{ $secret }}, readOnly: true}
            {{- end }}
            {{- if .data }}
            - {name: data, mountPath: /var/lib/statusflow}
            {{- end }}
            {{- if .state }}
            - {name: state, mountPath: /var/lib/statusflow-notify}
            {{- end }}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 64Mi}
        {{- if $settings }}
        - name: settings
          configMap: {name: {{ $name }}-settings}
        {{- end }}
        {{- with $values.rules.configMap }}
        - name: rules
          configMap: {name: {{ quote . }}, items: {{ toJson $values.rules.items }}}
        {{- end }}
        {{- range $number, $secret := $values.secretFiles }}
        - name: secret-{{ $number }}
          secret: {secretName: {{ quote $secret }}}
        {{- end }}
        {{- with .data }}
        - name: data
          {{- toYaml . | nindent 10 }}
        {{- end }}
        {{- with .state }}
        - name: state
          {{- toYaml . | nindent 10 }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "statusflow.metadata" (list .root .name) | nindent 2 }}
    app.kubernetes.io/component: {{ .name }}
spec:
  {{- if eq .portName "metrics" }}
  {{- /* Only for finding /metrics, which matters most when a Pod is not ready. */}}
  clusterIP: None
  publishNotReadyAddresses: true
  {{- end }}
  selector:
    {{- $selector | nindent 4 }}
  ports:
    - name: {{ .portName }}
      port: {{ .port }}
      targetPort: {{ .portName }}
{{- end -}}

{{- define "statusflow.image" -}}
{{- $image := .Values.image -}}
{{- $tagged := printf "%s:%s" $image.repository ($image.tag | default .Chart.AppVersion) -}}
image: {{ list $tagged $image.digest | compact | join "@" | quote }}
imagePullPolicy: {{ $image.pullPolicy }}
{{- end -}}

{{/* The limits of each container of a process. */}}
{{- define "statusflow.confinement" -}}
resources:
  {{- toYaml .resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end -}}
