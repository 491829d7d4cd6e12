# docs/operate/deploy.md explains these.

# direct: one process watches this cluster, serves the page and notifies. It needs no Kafka.
# pipeline: workers, a collector, the page and a notifier, around your Kafka.
mode: direct

# Build it from the Dockerfile, and push it where the cluster can pull it.
image:
  # Without a tag.
  repository: statusflow
  # Else the chart's appVersion.
  tag: ""
  # sha256:...
  digest: ""
  pullPolicy: IfNotPresent
  # [{name: registry}]
  pullSecrets: []

# The settings file, for every process: docs/reference/settings.md. Such as bootstrap_servers, cluster, receivers and routes.
# With `namespaces`, the role is bound in those alone. Put no secret here.
# `watch_secret_metadata: true` adds the right to list and watch Secrets, which allows their data: docs/operate/security.md.
settings: {}

# For every process. Secrets come by reference: as variables, or as files under /etc/statusflow/secrets/NAME/KEY.
env: []
envFrom: []
secretFiles: []

rules:
  # A ConfigMap of your own rules. Restart the Pods after changing it.
  configMap: ""
  # Where each key goes, for Lua's folders: [{key: index.lua, path: example.com/VectorIndex/health.lua}]
  items: []

rbac:
  create: true
  # false takes the right to read logs away, and turns logs off. What is kept of a log is `settings.logs`.
  logs: true
  # statusflow asks only for the metadata of ConfigMaps, but the right allows their data too. false takes it away.
  configMaps: true
  # The kinds of your own rules: [{apiGroups: [example.com], resources: [vectorindexes]}]
  extraRules: []

serviceAccount:
  # An existing account in the release's namespace, for every process. The chart then makes none, and binds its role to this.
  name: ""
  # Such as eks.amazonaws.com/role-arn, for MSK IAM. Every process then gets an account that has them.
  annotations: {}

serve:
  enabled: true
  # More than one needs the pipeline, and PostgreSQL or no history.
  replicas: 1
  # A Secret whose key `token` the page asks for. Without one the chart makes it, and keeps it across upgrades.
  tokenSecret: ""
  # More tokens, and the groups of a login proxy, each with what it may see: docs/operate/access.md. Put no secret here.
  # {tokens: {nlp: {token_file: /etc/statusflow/secrets/statusflow-access/nlp, namespace: [nlp-*]}}}
  access: {}
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 1Gi}

notify:
  # It needs a receiver: in `settings`, or STATUSFLOW_SLACK_URL in `env`.
  enabled: false
  # In the pipeline a second one stands by.
  replicas: 1
  # In direct mode, a volume of its own for what was told. In the pipeline that is in Kafka.
  persistence:
    # false is for a cluster without storage. Unless `persistence` below is enabled, a new Pod then forgets what was
    # told, and never closes the incidents that ended meanwhile.
    enabled: true
    size: 1Gi
    # Else that of `persistence`, or else the cluster's default.
    storageClass: ""
    existingClaim: ""
  resources:
    requests: {cpu: 50m, memory: 192Mi}
    limits: {memory: 1Gi}

worker:
  enabled: true
  # Up to the number of partitions, 8 by default.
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
  # A Secret whose key `url` is a PostgreSQL URL. Without one the history is in SQLite if there is a volume, else in memory.
  postgresqlSecret: ""

# A volume for that SQLite file.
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
  # The ServiceMonitor scrapes serve with the page's token. Without it, the metrics name no team, namespace or Node.
  sendToken: true
  # A ConfigMap for Grafana's sidecar.
  dashboards: false
  dashboardLabels:
    grafana_dashboard: "1"

# For every Pod.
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
