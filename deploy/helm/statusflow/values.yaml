# docs/operate/deploy.md explains how to install the chart.

# direct: one process watches this cluster, serves the page and notifies. It needs no Kafka.
# pipeline: workers, a collector, the page and a notifier run separately, and use your Kafka.
mode: direct

# Build the image from the Dockerfile, and push it where the cluster can pull it.
image:
  # Write the repository without a tag.
  repository: statusflow
  # The default is the chart's appVersion.
  tag: ""
  # A digest has the form sha256:...
  digest: ""
  pullPolicy: IfNotPresent
  # For example: [{name: registry}]
  pullSecrets: []

# Every process gets these settings, such as bootstrap_servers, cluster, receivers and routes. Put no secret here.
# docs/reference/settings.md lists them all. With `namespaces`, the role is bound only in those namespaces.
# `watch_secret_metadata: true` lets the role list and watch Secrets, including their data: docs/operate/security.md.
settings: {}

# Every process gets these variables and files. `secretFiles` names Secrets, and mounts each key as the file
# /etc/statusflow/secrets/NAME/KEY.
env: []
envFrom: []
secretFiles: []

rules:
  # This ConfigMap holds your own rules. Restart the Pods after changing it.
  configMap: ""
  # Lua rules need folders, so give each key a path: [{key: index.lua, path: example.com/VectorIndex/health.lua}]
  items: []

rbac:
  create: true
  # false takes the right to read logs away, and turns logs off. `settings.logs` says how much of a log is kept.
  logs: true
  # statusflow asks only for the metadata of ConfigMaps, but the right allows their data too. false takes it away.
  configMaps: true
  # Add the kinds of your own rules here: [{apiGroups: [example.com], resources: [vectorindexes]}]
  extraRules: []

serviceAccount:
  # Every process uses this existing account in the release's namespace. The chart binds its role to it.
  name: ""
  # Every process gets an account with these annotations. MSK's IAM needs eks.amazonaws.com/role-arn, for example.
  annotations: {}

serve:
  enabled: true
  # More than one replica needs the pipeline mode, and either PostgreSQL or no stored history.
  replicas: 1
  # The key `token` of this Secret holds the page's token. By default the chart creates one, and keeps it in upgrades.
  tokenSecret: ""
  # This lists more tokens and the groups of a login proxy, and says what each may see. Put no secret here.
  # docs/operate/access.md explains it. For example:
  # {tokens: {nlp: {token_file: /etc/statusflow/secrets/statusflow-access/nlp, namespace: [nlp-*]}}}
  access: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

notify:
  # Notifications need a receiver. Give one in `settings`, or set STATUSFLOW_SLACK_URL in `env`.
  enabled: false
  # In the pipeline a second replica is a standby.
  replicas: 1
  # In direct mode, this volume records which notifications were sent. The pipeline records that in Kafka.
  persistence:
    # Set false in a cluster without storage. Unless `persistence` below is enabled, a new Pod then forgets which
    # notifications were sent, and never closes the incidents that ended while it was starting.
    enabled: true
    size: 1Gi
    # The default is the class of `persistence`, or else the cluster's default class.
    storageClass: ""
    existingClaim: ""
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}

worker:
  enabled: true
  # More workers than the table has partitions do not help. It has 8 by default.
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 384Mi}
    limits: {memory: 1Gi}

collector:
  enabled: true
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

history:
  # The key `url` of this Secret holds a PostgreSQL URL. Without it, the history is a SQLite file if `persistence` is
  # enabled, and is otherwise kept in memory.
  postgresqlSecret: ""

# This volume holds the history's SQLite file.
persistence:
  enabled: false
  size: 10Gi
  storageClass: ""
  existingClaim: ""

monitoring:
  # These two need the Prometheus Operator. `labels` are those by which your Prometheus selects them.
  serviceMonitor: false
  prometheusRule: false
  labels: {}
  # The ServiceMonitor scrapes serve with the page's token. Without it, no metric names a cluster or a team.
  sendToken: true
  # true creates a ConfigMap with the dashboards, for Grafana's sidecar.
  dashboards: false
  dashboardLabels:
    grafana_dashboard: "1"

# The values below apply to every Pod.
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 10001
  runAsGroup: 10001
  fsGroup: 10001
  seccompProfile:
    type: RuntimeDefault
# OpenShift assigns the ids itself, so there the three 10001 above are left out. auto asks the cluster whether it is
# OpenShift. Set true where the chart is rendered without the cluster.
openShift: auto
