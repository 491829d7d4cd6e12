# promtool test rules deploy/prometheus/alerts_test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: stuck roots are summed over workers, outlast a rebalance, and clear
    interval: 1m
    input_series:
      - series: statusflow_tops_stuck{instance="a",cluster="eu",kind="Job",health="Degraded"}
        values: _ _ 1 1 stale 1 stale
      - series: statusflow_tops_stuck{instance="b",cluster="eu",kind="Job",health="Degraded"}
        values: _ _ 2 2 stale 2 stale
    alert_rule_test:
      - {alertname: StatusflowRootsStuck, eval_time: 1m, exp_alerts: []}
      - alertname: StatusflowRootsStuck
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, kind: Job, health: Degraded}
            exp_annotations:
              summary: Workloads have been Degraded or Progressing for too long.
              description: 3 of kind Job in eu are stuck Degraded.
              runbook: docs/operate/runbook.md#statusflowrootsstuck
      - {alertname: StatusflowRootsStuck, eval_time: 9m, exp_alerts: []}

  - name: flapping roots fire and clear
    interval: 1m
    input_series:
      - series: statusflow_tops_flapping{cluster="eu",kind="Deployment"}
        values: _ 2 2 stale
    alert_rule_test:
      - {alertname: StatusflowRootsFlapping, eval_time: 0m, exp_alerts: []}
      - alertname: StatusflowRootsFlapping
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, kind: Deployment}
            exp_annotations:
              summary: Workloads keep becoming Degraded.
              description: 2 of kind Deployment in eu are flapping.
              runbook: docs/operate/runbook.md#statusflowrootsflapping
      - {alertname: StatusflowRootsFlapping, eval_time: 6m, exp_alerts: []}

  - name: the share of Degraded ignores plumbing, finished roots, small clusters and rollouts
    interval: 1m
    input_series:
      - series: statusflow_tops{cluster="eu",kind="Namespace",health="Healthy"}
        values: 200x10
      - series: statusflow_workloads{cluster="eu",health="Degraded"}
        values: 5x10
      - series: statusflow_workloads{cluster="eu",health="Healthy"}
        values: 15x10
      - series: statusflow_workloads{cluster="eu",health="Succeeded"}
        values: 900x10
      - series: statusflow_workloads{cluster="small",health="Degraded"}
        values: 2x10
      - series: statusflow_workloads{cluster="rolling",health="Degraded"}
        values: 5x10
      - series: statusflow_workloads{cluster="rolling",health="Progressing"}
        values: 80x10
    alert_rule_test:
      - {alertname: StatusflowManyRootsDegraded, eval_time: 4m, exp_alerts: []}
      - alertname: StatusflowManyRootsDegraded
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: eu}
            exp_annotations:
              summary: A large part of a cluster is Degraded.
              description: 25% of the active workloads in eu are Degraded.
              runbook: docs/operate/runbook.md#statusflowmanyrootsdegraded

  - name: what is part of a top raises nothing of its own
    interval: 1m
    input_series:
      - series: statusflow_roots{cluster="eu",kind="Job",health="Degraded"}
        values: 16x10
      - series: statusflow_tops{cluster="eu",kind="JobSet",health="Degraded"}
        values: 1x10
      - series: statusflow_tops_stuck{cluster="eu",kind="JobSet",health="Degraded"}
        values: 1x10
    alert_rule_test:
      - {alertname: StatusflowRootsFlapping, eval_time: 8m, exp_alerts: []}
      - {alertname: StatusflowManyRootsDegraded, eval_time: 8m, exp_alerts: []}
      - alertname: StatusflowRootsStuck
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, kind: JobSet, health: Degraded}
            exp_annotations:
              summary: Workloads have been Degraded or Progressing for too long.
              description: 1 of kind JobSet in eu are stuck Degraded.
              runbook: docs/operate/runbook.md#statusflowrootsstuck

  - name: a lost Node is summed over workers, outlasts a rebalance, and clears; a blip or a few workloads do not fire
    interval: 1m
    input_series:
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="gpu-7"}
        values: _ 1 1 stale 1 stale
      - series: statusflow_tops_on_lost_node{instance="b",cluster="eu",node="gpu-7"}
        values: _ 2 2 stale 2 stale
      - series: statusflow_tops_on_lost_node{instance="a",cluster="us",node="gpu-7"}
        values: 2x10
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="gpu-8"}
        values: 2x10
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="blip"}
        values: _ 30 stale
    alert_rule_test:
      - {alertname: StatusflowNodeLost, eval_time: 1m, exp_alerts: []}
      - alertname: StatusflowNodeLost
        eval_time: 2m
        exp_alerts: &lost
          - exp_labels: {severity: critical, cluster: eu, node: gpu-7}
            exp_annotations:
              summary: A lost Node has taken workloads down.
              description: 3 workloads have lost Pods on Node gpu-7 in eu.
              runbook: docs/operate/runbook.md#statusflownodelost
      - {alertname: StatusflowNodeLost, eval_time: 3m, exp_alerts: *lost}
      - {alertname: StatusflowNodeLost, eval_time: 8m, exp_alerts: []}

  - name: ten lost Nodes with two workloads each are one alert, which leaves out a Node that has its own
    interval: 1m
    input_series:
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="gpu-0"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="b",cluster="eu",node="gpu-1"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="gpu-2"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="b",cluster="eu",node="gpu-3"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="gpu-4"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="b",cluster="eu",node="gpu-5"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="gpu-6"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="b",cluster="eu",node="gpu-7"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="gpu-8"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="b",cluster="eu",node="gpu-9"}
        values: _ 2x4 stale
      - series: statusflow_tops_on_lost_node{instance="a",cluster="eu",node="large"}
        values: 2x10
      - series: statusflow_tops_on_lost_node{instance="b",cluster="eu",node="large"}
        values: 2x10
      - series: statusflow_tops_on_lost_node{instance="a",cluster="us",node="gpu-1"}
        values: 2x10
    alert_rule_test:
      - {alertname: StatusflowSeveralNodesLost, eval_time: 1m, exp_alerts: []}
      - alertname: StatusflowSeveralNodesLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: eu}
            exp_annotations:
              summary: Several lost Nodes have taken workloads down.
              description: 20 workloads in eu have lost Pods on Nodes that each had one or two.
              runbook: docs/operate/runbook.md#statusflowseveralnodeslost
      - {alertname: StatusflowSeveralNodesLost, eval_time: 9m, exp_alerts: []}

  - name: lost Nodes fire without their names too
    interval: 1m
    input_series:
      - series: statusflow_tops_on_lost_node{direct_id="a",cluster="eu",node="Hidden"}
        values: 20x5
    alert_rule_test:
      - alertname: StatusflowNodeLost
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, cluster: eu, node: Hidden}
            exp_annotations:
              summary: A lost Node has taken workloads down.
              description: 20 workloads have lost Pods on one or more Nodes in eu.
              runbook: docs/operate/runbook.md#statusflownodelost

  - name: two of serve --direct double nothing, and no alert misses the workers
    interval: 1m
    input_series:
      - series: statusflow_serve_direct{instance="a"}
        values: 1x70
      - series: statusflow_serve_direct{instance="b"}
        values: 1x70
      - series: statusflow_collector_last_heard_timestamp_seconds{instance="a",cluster="eu"}
        values: 0+60x70
      - series: statusflow_collector_last_heard_timestamp_seconds{instance="b",cluster="eu"}
        values: 0+60x70
      - series: statusflow_roots{direct_id="a",cluster="eu"}
        values: 3x70
      - series: statusflow_roots{direct_id="b",cluster="eu"}
        values: 3x70
      - series: statusflow_workloads{direct_id="a",cluster="eu",health="Degraded"}
        values: 3x70
      - series: statusflow_workloads{direct_id="b",cluster="eu",health="Degraded"}
        values: 3x70
      - series: statusflow_tops_on_lost_node{direct_id="a",cluster="eu",node="gpu-1"}
        values: 2x70
      - series: statusflow_tops_on_lost_node{direct_id="b",cluster="eu",node="gpu-1"}
        values: 2x70
      - series: statusflow_tops_stuck{direct_id="a",cluster="eu",kind="Job",health="Degraded"}
        values: 1x70
      - series: statusflow_tops_stuck{direct_id="b",cluster="eu",kind="Job",health="Degraded"}
        values: 1x70
      - series: statusflow_tops_flapping{direct_id="a",cluster="eu",kind="Job"}
        values: 1x70
      - series: statusflow_tops_flapping{direct_id="b",cluster="eu",kind="Job"}
        values: 1x70
    promql_expr_test:
      - expr: count by (alertname) (ALERTS)
        eval_time: 65m
        exp_samples:
          - {labels: '{alertname="StatusflowRootsStuck"}', value: 1}
          - {labels: '{alertname="StatusflowRootsFlapping"}', value: 1}
    alert_rule_test:
      - alertname: StatusflowRootsStuck
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, kind: Job, health: Degraded}
            exp_annotations:
              summary: Workloads have been Degraded or Progressing for too long.
              description: 1 of kind Job in eu are stuck Degraded.
              runbook: docs/operate/runbook.md#statusflowrootsstuck
      - alertname: StatusflowRootsFlapping
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, kind: Job}
            exp_annotations:
              summary: Workloads keep becoming Degraded.
              description: 1 of kind Job in eu are flapping.
              runbook: docs/operate/runbook.md#statusflowrootsflapping

  - name: serve --direct vanishes, and later workers take its place
    interval: 1m
    input_series:
      - series: statusflow_serve_direct
        values: 1 1 stale
      - series: statusflow_partitions
        values: _x9 2x5
    alert_rule_test:
      - {alertname: StatusflowDirectAbsent, eval_time: 5m, exp_alerts: []}
      - {alertname: StatusflowNoWorkers, eval_time: 8m, exp_alerts: []}
      - alertname: StatusflowDirectAbsent
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: serve --direct can no longer be scraped.
              description: Either it has stopped, or Prometheus cannot find it. The fleet's alerts cannot fire.
              runbook: docs/operate/runbook.md#statusflowdirectabsent
      - {alertname: StatusflowDirectAbsent, eval_time: 11m, exp_alerts: []}

  - name: all workers vanish
    interval: 1m
    input_series:
      - series: statusflow_partitions
        values: 2 2 2 stale
    alert_rule_test:
      - {alertname: StatusflowNoWorkers, eval_time: 4m, exp_alerts: []}
      - alertname: StatusflowNoWorkers
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No worker can be scraped.
              description: Either no worker runs, or Prometheus cannot find one. The fleet's alerts cannot fire.
              runbook: docs/operate/runbook.md#statusflownoworkers

  - name: a takeover is no alarm, and a partition that stays without an owner is
    interval: 1m
    input_series:
      - series: statusflow_partitions{instance="a"}
        values: 2x20
      - series: statusflow_partition_owned{instance="a",partition="0"}
        values: 1x20
      - series: statusflow_partition_owned{instance="b",partition="1"}
        values: 1 stale
      - series: statusflow_partition_owned{instance="a",partition="1"}
        values: _ _ _ 1x6 stale
    alert_rule_test:
      - {alertname: StatusflowPartitionUnowned, eval_time: 2m, exp_alerts: []}
      - {alertname: StatusflowPartitionUnowned, eval_time: 8m, exp_alerts: []}
      - alertname: StatusflowPartitionUnowned
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Part of the table has no worker.
              description: 1 partitions have no owner. Their roots are not updated, and are missing from all sums.
              runbook: docs/operate/runbook.md#statusflowpartitionunowned

  - name: workers that own nothing at all
    interval: 1m
    input_series:
      - series: statusflow_partitions
        values: 8x10
    alert_rule_test:
      - alertname: StatusflowPartitionUnowned
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Part of the table has no worker.
              description: 8 partitions have no owner. Their roots are not updated, and are missing from all sums.
              runbook: docs/operate/runbook.md#statusflowpartitionunowned

  - name: two targets report one partition
    interval: 1m
    input_series:
      - series: statusflow_partition_owned{instance="a",partition="0"}
        values: 1x10
      - series: statusflow_partition_owned{instance="a",partition="1"}
        values: 1x10
      - series: statusflow_partition_owned{instance="b",partition="1"}
        values: 1x10
    alert_rule_test:
      - {alertname: StatusflowPartitionOwnedTwice, eval_time: 1m, exp_alerts: []}
      - alertname: StatusflowPartitionOwnedTwice
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Several targets report the same partition.
              description: 1 partitions are reported more than once, so the sums are too high.
              runbook: docs/operate/runbook.md#statusflowpartitionownedtwice

  - name: lag that lasts, and not the burst of a relist
    interval: 1m
    input_series:
      - series: statusflow_lag_records{instance="a",topic="s.events"}
        values: 8000x15
      - series: statusflow_lag_records{instance="b",topic="s.events"}
        values: 8000x15
      - series: statusflow_lag_records{instance="a",topic="s.facts"}
        values: 90000x3 0x12
    alert_rule_test:
      - {alertname: StatusflowLagging, eval_time: 3m, exp_alerts: []}
      - alertname: StatusflowLagging
        eval_time: 11m
        exp_alerts:
          - exp_labels: {severity: warning, topic: s.events}
            exp_annotations:
              summary: The workers are behind.
              description: 16k records of s.events wait. Statuses are late, and timers wait too.
              runbook: docs/operate/runbook.md#statusflowlagging

  - name: changes are prompt, then half of them are late
    interval: 1m
    input_series:
      - series: statusflow_change_latency_seconds_bucket{le="10.0"}
        values: 0+10x20 205+5x20
      - series: statusflow_change_latency_seconds_count
        values: 0+10x41
    alert_rule_test:
      - {alertname: StatusflowChangesLate, eval_time: 20m, exp_alerts: []}
      - alertname: StatusflowChangesLate
        eval_time: 40m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: Changes are published late.
              description: Only 50% of changes are published within 10 s of their event.
              runbook: docs/operate/runbook.md#statusflowchangeslate

  - name: a single rejected event fires, and clears
    interval: 1m
    input_series:
      - series: statusflow_dead_letters_total{reason="Malformed"}
        values: 0x4 1x30
      - series: statusflow_dead_letters_total{reason="TooLarge"}
        values: 0x35
    alert_rule_test:
      - {alertname: StatusflowInputRejected, eval_time: 4m, exp_alerts: []}
      - alertname: StatusflowInputRejected
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, reason: Malformed}
            exp_annotations:
              summary: Input is being rejected.
              description: Events were rejected as Malformed in the last 15 minutes.
              runbook: docs/operate/runbook.md#statusflowinputrejected
      - {alertname: StatusflowInputRejected, eval_time: 25m, exp_alerts: []}

  - name: expired input fires, also if the first sample already has it, and ends after an hour
    interval: 1m
    input_series:
      - series: statusflow_expired_records_total{topic="at-the-start"}
        values: 7x80
      - series: statusflow_expired_records_total{topic="never"}
        values: 0x80
      - series: statusflow_expired_records_total{topic="later"}
        values: 0x69 3x10
    alert_rule_test:
      - alertname: StatusflowInputExpired
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, topic: at-the-start}
            exp_annotations:
              summary: Input expired before it was read.
              description: Kafka removed records of at-the-start that no worker had read. Statuses may be wrong.
              runbook: docs/operate/runbook.md#statusflowinputexpired
      - alertname: StatusflowInputExpired
        eval_time: 75m
        exp_alerts:
          - exp_labels: {severity: critical, topic: later}
            exp_annotations:
              summary: Input expired before it was read.
              description: Kafka removed records of later that no worker had read. Statuses may be wrong.
              runbook: docs/operate/runbook.md#statusflowinputexpired

  - name: versions that stay behind fire, and one recording that is fed again does not
    interval: 1m
    input_series:
      - series: statusflow_versions_went_back_total{cluster="restored"}
        values: 0+20x30
      - series: statusflow_versions_went_back_total{cluster="fed-again"}
        values: 0x2 500x28
    alert_rule_test:
      - alertname: StatusflowVersionsWentBack
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: restored}
            exp_annotations:
              summary: A cluster's events are being dropped as old.
              description: The versions of restored went back, as after a restore of etcd.
              runbook: docs/operate/runbook.md#statusflowversionswentback

  - name: a silent cluster fires though its worker restarted; a busy or merely quiet one does not
    interval: 1m
    input_series:
      - series: statusflow_roots{cluster="silent"}
        values: 7x70
      - series: statusflow_cluster_last_heard_timestamp_seconds{cluster="silent"}
        values: 0 stale
      - series: statusflow_roots{cluster="busy"}
        values: 7x70
      - series: statusflow_cluster_last_heard_timestamp_seconds{cluster="busy"}
        values: 0+60x70
      - series: statusflow_roots{cluster="quiet"}
        values: 7x70
      - series: statusflow_collector_last_heard_timestamp_seconds{cluster="quiet",kind="Pod"}
        values: 0+60x70
    alert_rule_test:
      - {alertname: StatusflowClusterSilent, eval_time: 55m, exp_alerts: []}
      - alertname: StatusflowClusterSilent
        eval_time: 65m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: silent}
            exp_annotations:
              summary: Nothing is heard from a cluster.
              description: No event has come from silent for an hour. Its 7 roots may be out of date.
              runbook: docs/operate/runbook.md#statusflowclustersilent

  - name: only our own targets count
    interval: 1m
    input_series:
      - series: up{job="statusflow-worker",instance="a"}
        values: 1 0x10
      - series: up{job="statusflow-worker",instance="b"}
        values: 1x11
      - series: up{job="other",instance="c"}
        values: 0x11
    alert_rule_test:
      - {alertname: StatusflowTargetDown, eval_time: 3m, exp_alerts: []}
      - alertname: StatusflowTargetDown
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, job: statusflow-worker, instance: a}
            exp_annotations:
              summary: A statusflow process cannot be scraped.
              description: a of statusflow-worker does not answer.
              runbook: docs/operate/runbook.md#statusflowtargetdown

  - name: serve catches up, then loses Kafka
    interval: 1m
    input_series:
      - series: statusflow_serve_following{instance="s"}
        values: 0 0 1x5 0x10
    alert_rule_test:
      - {alertname: StatusflowServeStale, eval_time: 6m, exp_alerts: []}
      - alertname: StatusflowServeStale
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: warning, instance: s}
            exp_annotations:
              summary: The status page is not up to date.
              description: s has not caught up, or can no longer reach Kafka or its clusters.
              runbook: docs/operate/runbook.md#statusflowservestale

  - name: the history's database restarts, then fills up
    interval: 1m
    input_series:
      - series: statusflow_serve_history_writing{instance="s"}
        values: 1 0x3 1x5 0x15
    alert_rule_test:
      - {alertname: StatusflowHistoryBehind, eval_time: 15m, exp_alerts: []}
      - alertname: StatusflowHistoryBehind
        eval_time: 23m
        exp_alerts:
          - exp_labels: {severity: warning, instance: s}
            exp_annotations:
              summary: The history is not being written.
              description: s cannot write to its database, or cannot read Kafka.
              runbook: docs/operate/runbook.md#statusflowhistorybehind

  - name: a watch that stays down, and not one that reconnects
    interval: 1m
    input_series:
      - series: statusflow_collector_watch_up{cluster="eu",group="batch",kind="Job"}
        values: 0x10
      - series: statusflow_collector_watch_up{cluster="eu",kind="Pod"}
        values: 0 0 1x8
    alert_rule_test:
      - {alertname: StatusflowWatchDown, eval_time: 1m, exp_alerts: []}
      - alertname: StatusflowWatchDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, group: batch, kind: Job}
            exp_annotations:
              summary: A kind is not being watched.
              description: The collector cannot watch Job in eu.
              runbook: docs/operate/runbook.md#statusflowwatchdown

  - name: an open watch that is silent, and not one that is down
    interval: 1m
    input_series:
      - series: statusflow_collector_watch_up{cluster="eu",kind="Pod"}
        values: 1x30
      - series: statusflow_collector_last_heard_timestamp_seconds{cluster="eu",kind="Pod"}
        values: 60x30
      - series: statusflow_collector_watch_up{cluster="eu",kind="Job"}
        values: 0x30
      - series: statusflow_collector_last_heard_timestamp_seconds{cluster="eu",kind="Job"}
        values: 0x30
    alert_rule_test:
      - {alertname: StatusflowWatchSilent, eval_time: 15m, exp_alerts: []}
      - alertname: StatusflowWatchSilent
        eval_time: 26m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, kind: Pod}
            exp_annotations:
              summary: A watch is open, but receives nothing.
              description: eu has sent nothing for the kind Pod for 25m 0s.
              runbook: docs/operate/runbook.md#statusflowwatchsilent

  - name: errors that recur, and not a single one
    interval: 1m
    input_series:
      - series: statusflow_collector_errors_total{cluster="eu",reason="Forbidden"}
        values: 0+2x20
      - series: statusflow_collector_errors_total{cluster="eu",reason="Gone"}
        values: 0 0 1x18
    alert_rule_test:
      - {alertname: StatusflowCollectorErrors, eval_time: 5m, exp_alerts: []}
      - alertname: StatusflowCollectorErrors
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, reason: Forbidden}
            exp_annotations:
              summary: The collector keeps getting errors.
              description: Forbidden has recurred in eu for 15 minutes.
              runbook: docs/operate/runbook.md#statusflowcollectorerrors

  - name: a write that waits for minutes
    interval: 1m
    input_series:
      - series: statusflow_collector_kafka_wait_seconds{instance="c"}
        values: 0+60x5
    alert_rule_test:
      - {alertname: StatusflowCollectorBlocked, eval_time: 1m, exp_alerts: []}
      - alertname: StatusflowCollectorBlocked
        eval_time: 3m
        exp_alerts:
          - exp_labels: {severity: critical, instance: c}
            exp_annotations:
              summary: The collector cannot write to Kafka.
              description: c has waited 3m 0s for Kafka.
              runbook: docs/operate/runbook.md#statusflowcollectorblocked

  - name: a receiver that keeps failing or is far behind, and not one that fails once
    interval: 1m
    input_series:
      - series: statusflow_notify_receiver_up{receiver="down"}
        values: 0x20
      - series: statusflow_notify_receiver_up{receiver="blip"}
        values: 1 0 1x18
      - series: statusflow_notify_oldest_waiting_seconds{receiver="slow"}
        values: 0+60x20
    alert_rule_test:
      - {alertname: StatusflowNotifyStalled, eval_time: 4m, exp_alerts: []}
      - alertname: StatusflowNotifyStalled
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: critical, receiver: down}
            exp_annotations:
              summary: Notifications are not getting through.
              description: The receiver down is failing, or far behind.
              runbook: docs/operate/runbook.md#statusflownotifystalled
          - exp_labels: {severity: critical, receiver: slow}
            exp_annotations:
              summary: Notifications are not getting through.
              description: The receiver slow is failing, or far behind.
              runbook: docs/operate/runbook.md#statusflownotifystalled

  - name: one that stands by is no trouble, until it is the only one and then none is left
    interval: 1m
    input_series:
      - series: statusflow_notify_active{instance="a"}
        values: 1x10 stale
      - series: statusflow_notify_active{instance="b"}
        values: 0x20 stale
    alert_rule_test:
      - {alertname: StatusflowNotifyInactive, eval_time: 10m, exp_alerts: []}
      - alertname: StatusflowNotifyInactive
        eval_time: 18m
        exp_alerts: &inactive
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: Nobody is being notified of incidents.
              description: No notify process is running, or none can reach Kafka or its cluster.
              runbook: docs/operate/runbook.md#statusflownotifyinactive
      - {alertname: StatusflowNotifyInactive, eval_time: 40m, exp_alerts: *inactive}
