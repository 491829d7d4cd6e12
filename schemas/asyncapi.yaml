asyncapi: 3.0.0
info:
  title: statusflow
  version: 0.3.0
  description: Delivery is at least once. Keep the highest (first_seen, sequence) for each cluster and uid, and drop what
    is not above it. Ignore unknown fields, event types, statuses and reasons.
  license:
    name: Apache-2.0
servers:
  local:
    host: 127.0.0.1:9092
    protocol: kafka
channels:
  events:
    address: '{prefix}.events'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      kubernetes-event:
        name: kubernetes-event
        summary: A line of a Kubernetes watch.
        contentType: application/json
        payload:
          $ref: ./kubernetes-event.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: The cluster's name, which keeps its events in order. With another key or none, they are ordered
                by time.
      cloudpods-event:
        name: cloudpods-event
        summary: A Cloudpods informer value, with the resource from its key.
        contentType: application/json
        payload:
          $ref: ./cloudpods-event.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: The cluster's name, which keeps its events in order. With another key or none, they are ordered
                by time.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
  changes:
    address: '{prefix}.changes'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      status-changed:
        name: status-changed
        summary: First sight of a root, or a change of its status, health or kinds of cause.
        contentType: application/cloudevents+json
        payload:
          $ref: ./status-changed.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
      rollout-milestone:
        name: rollout-milestone
        summary: A KServe canary started, shifted, was promoted or was rolled back.
        contentType: application/cloudevents+json
        payload:
          $ref: ./rollout-milestone.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
      status-stuck:
        name: status-stuck
        summary: A root has been Degraded or Progressing for too long. It is sent once each time that this happens.
        contentType: application/cloudevents+json
        payload:
          $ref: ./status-stuck.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
      status-flapping:
        name: status-flapping
        summary: A root keeps entering Degraded. Once per episode.
        contentType: application/cloudevents+json
        payload:
          $ref: ./status-flapping.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
      spec-changed:
        name: spec-changed
        summary: A root's Pod template has changed, or its spec names another image, model, number of GPUs or memory limit.
        contentType: application/cloudevents+json
        payload:
          $ref: ./spec-changed.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
      container-failed:
        name: container-failed
        summary: A container crashed and is restarted in place. At most one a minute for a root; its health is not changed.
        contentType: application/cloudevents+json
        payload:
          $ref: ./container-failed.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
  current:
    address: '{prefix}.current'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      record:
        name: record
        summary: The value in the `current` topic.
        contentType: application/json
        payload:
          $ref: ./record.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: The subject, a slash and the uid.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - compact
  revisions:
    address: '{prefix}.revisions'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      record:
        name: record
        summary: The value in the `current` topic.
        contentType: application/json
        payload:
          $ref: ./record.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
  freshness:
    address: '{prefix}.freshness'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      freshness:
        name: freshness
        summary: Everything that a cluster reported up to `heard` has been processed and published.
        contentType: application/json
        payload:
          $ref: ./freshness.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: Opaque.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - compact
  actions:
    address: '{prefix}.actions'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      action-requested:
        name: action-requested
        summary: A write that a controller should make. statusflow itself never writes to a cluster.
        contentType: application/cloudevents+json
        payload:
          $ref: ./action-requested.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: cluster/group/kind/namespace/name, percent-encoded. Treat it as opaque.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
  metrics:
    address: '{prefix}.metrics'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      metrics:
        name: metrics
        summary: The live roots of one table partition. Sum the latest message of each partition for the fleet.
        contentType: application/json
        payload:
          $ref: ./metrics.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: The table partition's number.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
  dead-letters:
    address: '{prefix}.dead-letters'
    parameters:
      prefix:
        default: statusflow
        description: The `prefix` setting.
    messages:
      dead-letter:
        name: dead-letter
        summary: Where a rejected input record is, and why it was rejected. Its content is left out, since it may be secret.
        contentType: application/json
        payload:
          $ref: ./dead-letter.schema.json
        bindings:
          kafka:
            key:
              type: string
              description: None.
    bindings:
      kafka:
        topicConfiguration:
          cleanup.policy:
          - delete
operations:
  receive-events:
    action: receive
    channel:
      $ref: '#/channels/events'
  send-changes:
    action: send
    channel:
      $ref: '#/channels/changes'
  send-current:
    action: send
    channel:
      $ref: '#/channels/current'
  send-revisions:
    action: send
    channel:
      $ref: '#/channels/revisions'
  send-freshness:
    action: send
    channel:
      $ref: '#/channels/freshness'
  send-actions:
    action: send
    channel:
      $ref: '#/channels/actions'
  send-metrics:
    action: send
    channel:
      $ref: '#/channels/metrics'
  send-dead-letters:
    action: send
    channel:
      $ref: '#/channels/dead-letters'
