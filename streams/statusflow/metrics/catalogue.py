"""Declares every metric. Each meaning is both the metric's help text and its entry in docs/reference/metrics.md."""

from statusflow.metrics.declaration import Group

_KIND = ("cluster", "group", "kind")
_STATE = (*_KIND, "health", "status")
_INCIDENT = ("cluster", "severity", "silenced", "cause", "fault")

_BY_TEAM = Group("Incidents and GPUs", ("serve", "serve --direct"))
INCIDENTS = _BY_TEAM.gauge(
    "statusflow_incidents",
    _INCIDENT,
    "This counts the open incidents that are past their hold time and have not expired. Each counts once.",
)
TEAM_INCIDENTS = _BY_TEAM.gauge(
    "statusflow_team_incidents",
    (*_INCIDENT, "team"),
    "This counts each open incident once for every team that still has a workload in it. The severity and the "
    "silence are those of the team's own workloads.",
)
GPUS_HELD = _BY_TEAM.gauge(
    "statusflow_gpus_held",
    ("cluster", "team", "health"),
    "This counts the GPUs that running Pods hold, by the health of their top.",
)
GPUS_HELD_UNWELL = _BY_TEAM.gauge(
    "statusflow_gpus_held_unwell",
    ("cluster", "team", "cause", "fault"),
    "This counts the GPUs that are held by tops which are Degraded, Failed or stuck.",
)

_FLEET = Group("The fleet", ("run", "serve --direct"))
TOPS = _FLEET.gauge("statusflow_tops", _STATE, "This counts the tops that are not deleted.")
WORKLOADS = _FLEET.gauge(
    "statusflow_workloads",
    _STATE,
    "This counts the tops without plumbing, such as Namespaces, Services and APIServices. Use it to calculate shares.",
)
TOPS_STUCK = _FLEET.gauge("statusflow_tops_stuck", _STATE, "This counts the tops that are stuck.")
TOPS_FLAPPING = _FLEET.gauge("statusflow_tops_flapping", _STATE, "This counts the tops that are flapping.")
TOPS_UNAVAILABLE = _FLEET.gauge(
    "statusflow_tops_unavailable",
    _STATE,
    "This counts the tops that cannot serve. Those whose health is Degraded are the outages.",
)
TOP_CAUSES = _FLEET.gauge(
    "statusflow_top_causes", (*_KIND, "reason"), "This counts the tops that have at least one cause with this reason."
)
TOPS_ON_LOST_NODE = _FLEET.gauge(
    "statusflow_tops_on_lost_node", ("cluster", "node"), "This counts the tops that a lost Node took down."
)
TOP_UNHEALTHY = _FLEET.gauge(
    "statusflow_top_unhealthy",
    (*_KIND, "namespace", "name", "health", "reason"),
    "This is 1 for each top that is Failed, Degraded or Unknown. The reason is that of its first cause, or else its "
    "own. It needs --metrics-unhealthy-roots.",
)
TOP_TRANSITIONS = _FLEET.counter(
    "statusflow_top_transitions_total",
    (*_KIND, "from", "to"),
    "This counts the status changes of tops, by the old and the new health. The old one is None for a new top. The "
    "two are equal if only the status or the causes changed.",
)
ROOTS = _FLEET.gauge("statusflow_roots", _STATE, "This counts the roots that are not deleted.")
ROOTS_TRUNCATED = _FLEET.gauge(
    "statusflow_roots_truncated", _KIND, "This counts the roots whose record was cut short by a limit."
)
TIME_TO_READY = _FLEET.histogram(
    "statusflow_time_to_ready_seconds",
    _KIND,
    "This is the time from a root's creation until it is first Healthy or Succeeded.",
)
TIME_IN_STATE = _FLEET.histogram(
    "statusflow_time_in_state_seconds",
    (*_KIND, "health"),
    "This is how long a root kept a status and a health. It is observed when that state ends.",
)
TIME_TO_RECOVER = _FLEET.histogram(
    "statusflow_time_to_recover_seconds",
    _KIND,
    "This is the time from when a root becomes Degraded until it is Healthy or Succeeded.",
)

_WORKERS = Group("The workers", ("run",))
EVENTS = _WORKERS.counter(
    "statusflow_events_total",
    ("outcome",),
    "This counts the input events. The outcome is routed, skipped (a bookmark, or a kind without a status) or "
    "rejected.",
)
DEAD_LETTERS = _WORKERS.counter(
    "statusflow_dead_letters_total", ("reason",), "This counts the input events that were rejected."
)
FACTS = _WORKERS.counter(
    "statusflow_facts_total",
    ("outcome",),
    "This counts the updates and timer checks that reached the table. The outcome is applied, dropped (it was not "
    "newer) or replayed (after a takeover).",
)
VERSIONS_WENT_BACK = _WORKERS.counter(
    "statusflow_versions_went_back_total",
    ("cluster",),
    "This counts the events that were dropped because a higher version had been sent before them, as happens after a "
    "restore of etcd.",
)
LAG_RECORDS = _WORKERS.gauge(
    "statusflow_lag_records", ("topic",), "This counts the Kafka records that wait in the worker's partitions."
)
CHANGE_LATENCY = _WORKERS.histogram(
    "statusflow_change_latency_seconds",
    (),
    "This is the time from when Kafka receives an event until it acknowledges the resulting change.",
)
TABLE_ROWS = _WORKERS.gauge(
    "statusflow_table_rows",
    (),
    "This counts the rows that the worker holds. Each object has one row until it expires, and each root has one more.",
)
PARTITION_ROWS = _WORKERS.gauge(
    "statusflow_partition_rows",
    ("partition",),
    "This counts the rows of each partition. A busy namespace makes its partition larger.",
)
RECOVERY_DURATION = _WORKERS.gauge(
    "statusflow_recovery_duration_seconds",
    (),
    "This is how long the worker took to start serving the partitions that it was last assigned.",
)
PARTITIONS = _WORKERS.gauge(
    "statusflow_partitions",
    (),
    "This is the number of the table's partitions. Every worker reports the same, so do not sum it.",
)
PARTITION_OWNED = _WORKERS.gauge(
    "statusflow_partition_owned", ("partition",), "This is 1 for each partition that the worker serves."
)
CLUSTER_LAST_HEARD = _WORKERS.gauge(
    "statusflow_cluster_last_heard_timestamp_seconds",
    ("cluster",),
    "This is when Kafka received the newest event of a cluster that this worker has read. Take the maximum over the "
    "workers.",
)
EXPIRED_RECORDS = _WORKERS.counter(
    "statusflow_expired_records_total", ("topic",), "This counts the records that Kafka removed before they were read."
)
REPAIRS = _WORKERS.counter(
    "statusflow_repairs_total",
    ("topic",),
    "This counts the records that were written again because they were stale or missing.",
)
BUILD_INFO = _WORKERS.gauge("statusflow_build_info", ("version",), "This is always 1, and its label gives the release.")

_WATCHES = Group("Watches", ("collect", "serve --direct"))
WATCH_UP = _WATCHES.gauge(
    "statusflow_collector_watch_up",
    _KIND,
    "This is 1 while the kind is being watched. The kind discovery stands for finding out which kinds the cluster has.",
)
WATCH_LAST_HEARD = _WATCHES.gauge(
    "statusflow_collector_last_heard_timestamp_seconds",
    _KIND,
    "This is when the API server last answered for the kind, or 0 if it never has. A quiet kind is heard at least "
    "every 80 seconds.",
)
WATCH_EVENTS = _WATCHES.counter(
    "statusflow_collector_events_total",
    (*_KIND, "type"),
    "This counts the watch events that were received, and the deletions that a list revealed.",
)
WATCH_ERRORS = _WATCHES.counter(
    "statusflow_collector_errors_total",
    (*_KIND, "reason"),
    "This counts the requests that failed, and the objects that were left out.",
)
LOOKUPS = _WATCHES.counter(
    "statusflow_collector_lookups_total",
    ("cluster", "topic", "outcome"),
    "This counts the look-ups of evidence, such as a container's log. The outcome is Answered, Missing, Forbidden, "
    "Slow, TooLarge, Failed or Dropped.",
)

_COLLECTOR = Group("The collector", ("collect",))
PUBLISHED_EVENTS = _COLLECTOR.counter(
    "statusflow_collector_published_events_total", (), "This counts the events that Kafka has acknowledged."
)
UNCHANGED_EVENTS = _COLLECTOR.counter(
    "statusflow_collector_unchanged_events_total",
    (),
    "This counts the events that were left out because they changed no field that statusflow reads.",
)
KAFKA_WAIT = _COLLECTOR.gauge(
    "statusflow_collector_kafka_wait_seconds", (), "This is how long the current write to Kafka has waited."
)
INVENTORY_OBJECTS = _COLLECTOR.gauge(
    "statusflow_collector_inventory_objects",
    (),
    "This counts the objects that the collector has sent and has not reported deleted.",
)

_SERVER = Group("The status page", ("serve", "serve --direct"))
SERVE_FOLLOWING = _SERVER.gauge(
    "statusflow_serve_following",
    (),
    "This is 1 while serve has caught up and can reach Kafka, or with --direct its clusters.",
)
SERVE_STALE_CLUSTERS = _SERVER.gauge(
    "statusflow_serve_stale_clusters", (), "This counts the clusters whose data may be out of date."
)
SERVE_HISTORY_WRITING = _SERVER.gauge(
    "statusflow_serve_history_writing", (), "This is 1 while the history is being written. It needs --history."
)
SERVE_STREAMS = _SERVER.gauge("statusflow_serve_streams", (), "This counts the open streams of server-sent events.")
SERVE_STREAM_GAPS = _SERVER.counter(
    "statusflow_serve_stream_gaps_total", (), "This counts the times that a stream's client missed changes."
)

_DIRECT = Group("Direct mode", ("serve --direct",))
SERVE_DIRECT = _DIRECT.gauge(
    "statusflow_serve_direct", (), "This is always 1. It shows that the installation needs no workers."
)

_NOTIFIER = Group("Notifications", ("notify", "serve --notify"))
NOTIFY_ACTIVE = _NOTIFIER.gauge(
    "statusflow_notify_active",
    (),
    "This is 1 while the process sends the notifications and can reach its source. It is 0 on a standby.",
)
NOTIFY_STORING = _NOTIFIER.gauge(
    "statusflow_notify_storing", (), "This is 0 while the record of sent notifications cannot be stored."
)
NOTIFY_SENT = _NOTIFIER.counter(
    "statusflow_notify_sent_total", ("receiver", "type"), "This counts the notifications that were delivered."
)
NOTIFY_FAILURES = _NOTIFIER.counter(
    "statusflow_notify_failures_total", ("receiver",), "This counts the delivery attempts that failed."
)
NOTIFY_RECEIVER_UP = _NOTIFIER.gauge(
    "statusflow_notify_receiver_up", ("receiver",), "This is 0 if the last delivery attempt failed."
)
NOTIFY_INCIDENTS = _NOTIFIER.gauge(
    "statusflow_notify_incidents", ("receiver",), "This counts the open incidents that are routed to the receiver."
)
NOTIFY_WAITING = _NOTIFIER.gauge(
    "statusflow_notify_waiting", ("receiver",), "This counts the notifications that have not been delivered yet."
)
NOTIFY_OLDEST_WAITING = _NOTIFIER.gauge(
    "statusflow_notify_oldest_waiting_seconds",
    ("receiver",),
    "This is the age of the oldest notification that has not been delivered.",
)

GROUPS = (_BY_TEAM, _FLEET, _WORKERS, _WATCHES, _COLLECTOR, _SERVER, _DIRECT, _NOTIFIER)
