{{- /* These mistakes need a clearer message than the schema can give. */ -}}
{{- $isDirect := eq .Values.mode "direct" }}
{{- $settings := .Values.settings }}
{{- $variables := toJson .Values.env }}
{{- if and (not $isDirect) (not (or $settings.bootstrap_servers .Values.envFrom (contains "STATUSFLOW_BOOTSTRAP_SERVERS" $variables))) }}
{{- fail "mode pipeline needs Kafka: set settings.bootstrap_servers" }}
{{- end }}
{{- if and $isDirect $settings.bootstrap_servers }}
{{- fail "settings.bootstrap_servers is set, but mode direct uses no Kafka: set mode to pipeline" }}
{{- end }}
{{- if and $isDirect (not .Values.serve.enabled) }}
{{- fail "in mode direct, serve is the one process: set serve.enabled" }}
{{- end }}
{{- if and (gt (int .Values.serve.replicas) 1) (or $isDirect (include "statusflow.persists" .)) }}
{{- fail "serve.replicas over 1 needs mode pipeline, and history.postgresqlSecret in place of persistence" }}
{{- end }}
{{- $stateClaim := (include "statusflow.stateVolume" . | fromYaml).existingClaim | default "" }}
{{- if and .Values.persistence.enabled (eq $stateClaim (.Values.persistence.existingClaim | default (include "statusflow.name" .))) }}
{{- fail "notify.persistence.existingClaim is the history's claim: to share that one, set notify.persistence.enabled to false" }}
{{- end }}
{{- $hasReceiver := or $settings.receivers $settings.alertmanagers (regexMatch "STATUSFLOW_(SLACK_URL|APPRISE_URL|ALERTMANAGERS)" $variables) }}
{{- if and .Values.notify.enabled (not (or $hasReceiver .Values.envFrom)) }}
{{- fail "notify has no receiver: set settings.receivers or settings.alertmanagers, or STATUSFLOW_SLACK_URL in env" }}
{{- end }}
{{- if and $isDirect $hasReceiver (not .Values.notify.enabled) }}
{{- fail "a receiver is set, but nobody would be notified: set notify.enabled" }}
{{- end }}
{{- if regexMatch "[:@][^/]*$" .Values.image.repository }}
{{- fail "image.repository ends in a tag or a digest: give that as image.tag or image.digest" }}
{{- end }}
{{- range list "sasl_password" "ssl_key_password" "slack_url" "apprise_url" }}
{{- if hasKey $settings . }}
{{- fail (printf "settings.%s is a secret, and would be in a ConfigMap: give STATUSFLOW_%s in env" . (upper .)) }}
{{- end }}
{{- end }}
{{- if hasKey $settings "history" }}
{{- fail "in place of settings.history, set persistence.enabled or history.postgresqlSecret" }}
{{- end }}
{{- range regexFindAll "/etc/statusflow/secrets/[^/\"]+" (toJson $settings) -1 }}
{{- if not (has (base .) ($.Values.secretFiles | default list)) }}
{{- fail (printf "settings name a file in %s: add %s to secretFiles" . (base .)) }}
{{- end }}
{{- end }}
{{- range regexFindAll "/etc/statusflow/secrets/[^/\"]+" (toJson .Values.serve.access) -1 }}
{{- if not (has (base .) ($.Values.secretFiles | default list)) }}
{{- fail (printf "serve.access names a file in %s: add %s to secretFiles" . (base .)) }}
{{- end }}
{{- end }}
{{- range $name, $receiver := $settings.receivers }}
{{- $isChat := has $receiver.type (list "slack" "apprise") }}
{{- if or $receiver.key $receiver.secret $receiver.token (and $isChat $receiver.url) }}
{{- fail (printf "the receiver %v holds a secret, which would be in a ConfigMap: give it as NAME_env or NAME_file" $name) }}
{{- end }}
{{- end }}
{{- if regexMatch "://[^/\"]*@" (toJson $settings) }}
{{- fail "an address in settings holds a password, which would be in a ConfigMap: give it in env, or as url_env" }}
{{- end }}
{{- if and .Values.serviceAccount.name .Values.serviceAccount.annotations }}
{{- fail "serviceAccount.name is an account of yours, which the chart does not change: put serviceAccount.annotations on it yourself" }}
{{- end }}
{{- if and (not .Values.rbac.logs) (has (toString $settings.logs) (list "signature" "line")) }}
{{- fail "settings.logs asks for logs, but rbac.logs is false, which turns them off" }}
{{- end }}
{{- range .Values.rbac.extraRules }}
{{- if and (or (has "" .apiGroups) (has "*" .apiGroups)) (or (has "secrets" .resources) (has "*" .resources)) }}
{{- fail "rbac.extraRules would allow Secrets, which statusflow never reads. For their metadata, set settings.watch_secret_metadata" }}
{{- end }}
{{- end }}
