# Each alert has an entry in docs/operate/runbook.md. The rules assume one statusflow installation for each Prometheus.
# The fleet's alerts count tops, so a failure under a RayJob or a JobSet alerts once, not for each object in between.
# Workers export no roots during a rebalance, so the fleet's alerts outlast one with keep_firing_for (Prometheus 2.42).
# The fleet's series come from workers, which each hold a share, or from `serve --direct`, which holds all and labels
# them with a `direct_id`. The largest of the sums by that label is right for both, however many replicas there are.
groups:
  - name: statusflow-fleet
    rules:
      - alert: StatusflowRootsStuck
        # No `for`: the worker has done the waiting.
        expr: max without (direct_id) (sum by (cluster, kind, health, direct_id) (statusflow_tops_stuck)) > 0
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Workloads have been Degraded or Progressing for too long.
          description: "{{ $value }} of kind {{ $labels.kind }} in {{ $labels.cluster }} are stuck {{ $labels.health }}."
          runbook: docs/operate/runbook.md#statusflowrootsstuck

      - alert: StatusflowRootsFlapping
        expr: max without (direct_id) (sum by (cluster, kind, direct_id) (statusflow_tops_flapping)) > 0
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Workloads keep becoming Degraded.
          description: "{{ $value }} of kind {{ $labels.kind }} in {{ $labels.cluster }} are flapping."
          runbook: docs/operate/runbook.md#statusflowrootsflapping

      - alert: StatusflowManyRootsDegraded
        # Plumbing such as Namespaces and Services would water the share down, and so would finished and suspended runs.
        expr: |
          max without (direct_id) (
            (sum by (cluster, direct_id) (statusflow_workloads{health="Degraded"}) >= 5)
              / sum by (cluster, direct_id) (statusflow_workloads{health=~"Healthy|Progressing|Degraded"})
          ) > 0.2
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: A large part of a cluster is Degraded.
          description: "{{ $value | humanizePercentage }} of the active workloads in {{ $labels.cluster }} are Degraded."
          runbook: docs/operate/runbook.md#statusflowmanyrootsdegraded

      - alert: StatusflowNodeLost
        # The sum comes first: one Node's tops are spread over the workers. `for` outlasts a kubelet's restart, and is
        # well short of the 5 minutes after which Kubernetes replaces the Pods.
        expr: max without (direct_id) (sum by (cluster, node, direct_id) (statusflow_tops_on_lost_node)) >= 3
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: A lost Node has taken workloads down.
          # Without its token, serve puts all Nodes together as Hidden.
          description: >-
            {{ $value }} workloads have lost Pods on
            {{ if eq $labels.node "Hidden" }}one or more Nodes{{ else }}Node {{ $labels.node }}{{ end }}
            in {{ $labels.cluster }}.
          runbook: docs/operate/runbook.md#statusflownodelost

      - alert: StatusflowSeveralNodesLost
        # It adds up the Nodes that are too small for the alert above, as those with one or two GPU workloads are.
        expr: max by (cluster) (sum without (node) (sum by (cluster, node, direct_id) (statusflow_tops_on_lost_node) < 3)) >= 3
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: Several lost Nodes have taken workloads down.
          description: "{{ $value }} workloads in {{ $labels.cluster }} have lost Pods on Nodes that each had one or two."
          runbook: docs/operate/runbook.md#statusflowseveralnodeslost

  - name: statusflow-pipeline
    rules:
      - alert: StatusflowNoWorkers
        # Where `serve --direct` runs or has run, there is no need for workers, and the next alert takes over.
        expr: absent(statusflow_partitions) unless on () max_over_time(statusflow_serve_direct[1d])
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No worker can be scraped.
          description: Either no worker runs, or Prometheus cannot find one. The fleet's alerts cannot fire.
          runbook: docs/operate/runbook.md#statusflownoworkers

      - alert: StatusflowDirectAbsent
        expr: max(max_over_time(statusflow_serve_direct[1d])) unless on () (statusflow_serve_direct or statusflow_partitions)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: serve --direct can no longer be scraped.
          description: Either it has stopped, or Prometheus cannot find it. The fleet's alerts cannot fire.
          runbook: docs/operate/runbook.md#statusflowdirectabsent

      - alert: StatusflowPartitionUnowned
        expr: max(statusflow_partitions) - (count(count by (partition) (statusflow_partition_owned)) or vector(0)) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Part of the table has no worker.
          description: "{{ $value }} partitions have no owner. Their roots are not updated, and are missing from all sums."
          runbook: docs/operate/runbook.md#statusflowpartitionunowned

      - alert: StatusflowPartitionOwnedTwice
        expr: count(count by (partition) (statusflow_partition_owned) > 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Several targets report the same partition.
          description: "{{ $value }} partitions are reported more than once, so the sums are too high."
          runbook: docs/operate/runbook.md#statusflowpartitionownedtwice

      - alert: StatusflowLagging
        expr: sum by (topic) (statusflow_lag_records) > 10000
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The workers are behind.
          description: "{{ $value | humanize }} records of {{ $labels.topic }} wait. Statuses are late, and timers wait too."
          runbook: docs/operate/runbook.md#statusflowlagging

      - alert: StatusflowChangesLate
        expr: |
          sum(rate(statusflow_change_latency_seconds_bucket{le=~"10|10.0"}[5m]))
            / sum(rate(statusflow_change_latency_seconds_count[5m])) < 0.9
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Changes are published late.
          description: "Only {{ $value | humanizePercentage }} of changes are published within 10 s of their event."
          runbook: docs/operate/runbook.md#statusflowchangeslate

      - alert: StatusflowInputRejected
        expr: sum by (reason) (increase(statusflow_dead_letters_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Input is being rejected.
          description: "Events were rejected as {{ $labels.reason }} in the last 15 minutes."
          runbook: docs/operate/runbook.md#statusflowinputrejected

      - alert: StatusflowInputExpired
        # A worker finds out as it starts, so the first sample may be above 0, which increase() would miss.
        expr: |
          sum by (topic) (
            (statusflow_expired_records_total unless last_over_time(statusflow_expired_records_total[5m] offset 1h))
              or increase(statusflow_expired_records_total[1h])
          ) > 0
        labels:
          severity: critical
        annotations:
          summary: Input expired before it was read.
          description: "Kafka removed records of {{ $labels.topic }} that no worker had read. Statuses may be wrong."
          runbook: docs/operate/runbook.md#statusflowinputexpired

      - alert: StatusflowVersionsWentBack
        expr: sum by (cluster) (increase(statusflow_versions_went_back_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A cluster's events are being dropped as old.
          description: "The versions of {{ $labels.cluster }} went back, as after a restore of etcd."
          runbook: docs/operate/runbook.md#statusflowversionswentback

      - alert: StatusflowClusterSilent
        # It starts from the roots, because a restarted worker has heard of no cluster. A collector or `serve --direct`
        # that still hears the API server shows that the cluster is merely quiet.
        expr: |
          max by (cluster) (sum by (cluster, direct_id) (statusflow_roots))
            unless on (cluster) time() - max_over_time(statusflow_cluster_last_heard_timestamp_seconds[30m]) < 1800
            unless on (cluster) time() - statusflow_collector_last_heard_timestamp_seconds < 900
        for: 30m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Nothing is heard from a cluster.
          description: "No event has come from {{ $labels.cluster }} for an hour. Its {{ $value }} roots may be out of date."
          runbook: docs/operate/runbook.md#statusflowclustersilent

      - alert: StatusflowTargetDown
        expr: up{job=~".*statusflow.*"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A statusflow process cannot be scraped.
          description: "{{ $labels.instance }} of {{ $labels.job }} does not answer."
          runbook: docs/operate/runbook.md#statusflowtargetdown

      - alert: StatusflowServeStale
        expr: statusflow_serve_following == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The status page is not up to date.
          description: "{{ $labels.instance }} has not caught up, or can no longer reach Kafka or its clusters."
          runbook: docs/operate/runbook.md#statusflowservestale

      - alert: StatusflowHistoryBehind
        expr: statusflow_serve_history_writing == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The history is not being written.
          description: "{{ $labels.instance }} cannot write to its database, or cannot read Kafka."
          runbook: docs/operate/runbook.md#statusflowhistorybehind

  - name: statusflow-collector
    rules:
      - alert: StatusflowWatchDown
        expr: max by (cluster, group, kind) (statusflow_collector_watch_up) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A kind is not being watched.
          description: "The collector cannot watch {{ $labels.kind }} in {{ $labels.cluster }}."
          runbook: docs/operate/runbook.md#statusflowwatchdown

      - alert: StatusflowWatchSilent
        expr: |
          time() - max by (cluster, group, kind) (
            statusflow_collector_last_heard_timestamp_seconds and statusflow_collector_watch_up == 1
          ) > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A watch is open, but receives nothing.
          description: "{{ $labels.cluster }} has sent nothing for the kind {{ $labels.kind }} for {{ $value | humanizeDuration }}."
          runbook: docs/operate/runbook.md#statusflowwatchsilent

      - alert: StatusflowCollectorErrors
        expr: sum by (cluster, reason) (rate(statusflow_collector_errors_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The collector keeps getting errors.
          description: "{{ $labels.reason }} has recurred in {{ $labels.cluster }} for 15 minutes."
          runbook: docs/operate/runbook.md#statusflowcollectorerrors

      - alert: StatusflowCollectorBlocked
        expr: statusflow_collector_kafka_wait_seconds > 120
        labels:
          severity: critical
        annotations:
          summary: The collector cannot write to Kafka.
          description: "{{ $labels.instance }} has waited {{ $value | humanizeDuration }} for Kafka."
          runbook: docs/operate/runbook.md#statusflowcollectorblocked

  - name: statusflow-notify
    rules:
      - alert: StatusflowNotifyStalled
        expr: max by (receiver) (statusflow_notify_oldest_waiting_seconds > 300 or statusflow_notify_receiver_up == 0)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Notifications are not getting through.
          description: "The receiver {{ $labels.receiver }} is failing, or far behind."
          runbook: docs/operate/runbook.md#statusflownotifystalled

      - alert: StatusflowNotifyInactive
        # The second half fires when the last process is gone, and only where one has run.
        expr: |
          max(statusflow_notify_active) == 0
            or 0 * max(max_over_time(statusflow_notify_active[1d])) unless max(statusflow_notify_active)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Nobody is being notified of incidents.
          description: No notify process is running, or none can reach Kafka or its cluster.
          runbook: docs/operate/runbook.md#statusflownotifyinactive
