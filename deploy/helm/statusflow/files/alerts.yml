# Each alert has an entry in docs/runbook.md. The rules assume one statusflow installation for each Prometheus.
# The fleet's alerts count tops, so a failure under a RayJob or a JobSet alerts once, not for each object in between.
# Workers export no roots during a rebalance, so the fleet's alerts outlast one with keep_firing_for (Prometheus 2.42).
groups:
  - name: statusflow-fleet
    rules:
      - alert: StatusflowRootsStuck
        # No `for`: the worker has done the waiting.
        expr: sum by (cluster, kind, health) (statusflow_tops_stuck) > 0
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Roots have been Degraded or Progressing for too long.
          description: "{{ $value }} of kind {{ $labels.kind }} in {{ $labels.cluster }} are stuck {{ $labels.health }}."
          runbook: docs/runbook.md#statusflowrootsstuck

      - alert: StatusflowRootsFlapping
        expr: sum by (cluster, kind) (statusflow_tops_flapping) > 0
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Roots keep entering Degraded.
          description: "{{ $value }} of kind {{ $labels.kind }} in {{ $labels.cluster }} are flapping."
          runbook: docs/runbook.md#statusflowrootsflapping

      - alert: StatusflowManyRootsDegraded
        # Finished and suspended roots pile up, and would water the share down.
        expr: |
          (sum by (cluster) (statusflow_tops{health="Degraded"}) >= 5)
            / sum by (cluster) (statusflow_tops{health=~"Healthy|Progressing|Degraded"}) > 0.2
        for: 5m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: A large part of a cluster is Degraded.
          description: "{{ $value | humanizePercentage }} of the active roots in {{ $labels.cluster }} are Degraded."
          runbook: docs/runbook.md#statusflowmanyrootsdegraded

      - alert: StatusflowNodeLost
        # The sum comes first: one Node's tops are spread over the workers. `for` outlasts a kubelet's restart, and is
        # well short of the 5 minutes after which Kubernetes replaces the Pods.
        expr: sum by (cluster, node) (statusflow_tops_on_lost_node) >= 3
        for: 1m
        keep_firing_for: 2m
        labels:
          severity: critical
        annotations:
          summary: A lost Node has taken workloads down.
          description: "{{ $value }} workloads have lost Pods on Node {{ $labels.node }} in {{ $labels.cluster }}."
          runbook: docs/runbook.md#statusflownodelost

  - name: statusflow-pipeline
    rules:
      - alert: StatusflowNoWorkers
        expr: absent(statusflow_partitions)
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: No worker can be scraped.
          description: No change is being published, or none that Prometheus knows of. The fleet's alerts are blind.
          runbook: docs/runbook.md#statusflownoworkers

      - alert: StatusflowPartitionUnowned
        expr: max(statusflow_partitions) - (count(count by (partition) (statusflow_partition_owned)) or vector(0)) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Part of the table has no worker.
          description: "{{ $value }} partitions have no owner. Their roots are not updated, and are missing from all sums."
          runbook: docs/runbook.md#statusflowpartitionunowned

      - alert: StatusflowPartitionOwnedTwice
        expr: count(count by (partition) (statusflow_partition_owned) > 1)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: Several targets report the same partition.
          description: "{{ $value }} partitions are reported more than once, so the sums are too high."
          runbook: docs/runbook.md#statusflowpartitionownedtwice

      - alert: StatusflowLagging
        expr: sum by (topic) (statusflow_lag_records) > 10000
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The workers are behind.
          description: "{{ $value | humanize }} records of {{ $labels.topic }} wait. Statuses are late, and timers wait too."
          runbook: docs/runbook.md#statusflowlagging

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
          runbook: docs/runbook.md#statusflowchangeslate

      - alert: StatusflowInputRejected
        expr: sum by (reason) (increase(statusflow_dead_letters_total[15m])) > 0
        labels:
          severity: warning
        annotations:
          summary: Input is being rejected.
          description: "Events were rejected as {{ $labels.reason }} in the last 15 minutes."
          runbook: docs/runbook.md#statusflowinputrejected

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
          runbook: docs/runbook.md#statusflowinputexpired

      - alert: StatusflowVersionsWentBack
        expr: sum by (cluster) (increase(statusflow_versions_went_back_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: A cluster's events are being dropped as old.
          description: "The versions of {{ $labels.cluster }} went back, as after a restore of etcd."
          runbook: docs/runbook.md#statusflowversionswentback

      - alert: StatusflowClusterSilent
        # It starts from the roots, because a restarted worker has heard of no cluster. A collector that still hears
        # the API server shows that the cluster is merely quiet.
        expr: |
          sum by (cluster) (statusflow_roots)
            unless on (cluster) time() - max_over_time(statusflow_cluster_last_heard_timestamp_seconds[30m]) < 1800
            unless on (cluster) time() - statusflow_collector_last_heard_timestamp_seconds < 900
        for: 30m
        keep_firing_for: 2m
        labels:
          severity: warning
        annotations:
          summary: Nothing is heard from a cluster.
          description: "No event has come from {{ $labels.cluster }} for an hour. Its {{ $value }} roots may be out of date."
          runbook: docs/runbook.md#statusflowclustersilent

      - alert: StatusflowTargetDown
        expr: up{job=~".*statusflow.*"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A statusflow process cannot be scraped.
          description: "{{ $labels.instance }} of {{ $labels.job }} does not answer."
          runbook: docs/runbook.md#statusflowtargetdown

      - alert: StatusflowServeStale
        expr: statusflow_serve_following == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: The status page is not up to date.
          description: "{{ $labels.instance }} has not caught up, or no longer hears Kafka."
          runbook: docs/runbook.md#statusflowservestale

      - alert: StatusflowHistoryBehind
        expr: statusflow_serve_history_writing == 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: The history is not being written.
          description: "{{ $labels.instance }} cannot write to its database, or cannot read Kafka."
          runbook: docs/runbook.md#statusflowhistorybehind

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
          runbook: docs/runbook.md#statusflowwatchdown

      - alert: StatusflowWatchSilent
        expr: |
          time() - max by (cluster, group, kind) (
            statusflow_collector_last_heard_timestamp_seconds and statusflow_collector_watch_up == 1
          ) > 900
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: A watch is open, but hears nothing.
          description: "{{ $labels.cluster }} has said nothing of {{ $labels.kind }} for {{ $value | humanizeDuration }}."
          runbook: docs/runbook.md#statusflowwatchsilent

      - alert: StatusflowCollectorErrors
        expr: sum by (cluster, reason) (rate(statusflow_collector_errors_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: The collector keeps meeting errors.
          description: "{{ $labels.reason }} has recurred in {{ $labels.cluster }} for 15 minutes."
          runbook: docs/runbook.md#statusflowcollectorerrors

      - alert: StatusflowCollectorBlocked
        expr: statusflow_collector_kafka_wait_seconds > 120
        labels:
          severity: critical
        annotations:
          summary: The collector cannot write to Kafka.
          description: "{{ $labels.instance }} has waited {{ $value | humanizeDuration }} for Kafka."
          runbook: docs/runbook.md#statusflowcollectorblocked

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
          runbook: docs/runbook.md#statusflownotifystalled

      - alert: StatusflowNotifyInactive
        # The second half fires when the last process is gone, and only where one has run.
        expr: |
          max(statusflow_notify_active) == 0
            or 0 * max(max_over_time(statusflow_notify_active[1d])) unless max(statusflow_notify_active)
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: Nobody is being told of incidents.
          description: No notify process is both at work and hearing its source.
          runbook: docs/runbook.md#statusflownotifyinactive
