- apiVersion: ray.io/v1
  kind: RayCluster
  # KubeRay need not write the status for a change of the spec alone, so observedGeneration can stay behind.
  ignoreGeneration: true
  suspended: spec.suspend
  # ReplicaFailure: a Pod cannot be created or deleted. Or the head was lost after the cluster had been up.
  # Releases without conditions have only `state`.
  failed: |
    cel.bind(conditions, status.?conditions.orValue([]),
      status.?state.orValue('') == 'failed' ||
      conditions.exists(c, c.type == 'ReplicaFailure' && c.status == 'True') ||
      (conditions.exists(c, c.type == 'RayClusterProvisioned' && c.status == 'True') &&
       conditions.exists(c, c.type == 'HeadPodReady' && c.status == 'False')))
  current: |
    status.?readyWorkerReplicas.orValue(status.?availableWorkerReplicas.orValue(0))
      >= status.?desiredWorkerReplicas.orValue(0) &&
    (status.?conditions.orValue([]).exists(c, c.type == 'HeadPodReady')
      ? status.conditions.exists(c, c.type == 'HeadPodReady' && c.status == 'True')
      : status.?state.orValue('') == 'ready')
  reason: |
    cel.bind(conditions, status.?conditions.orValue([]),
      spec.?suspend.orValue(false) ? 'Suspended' :
      conditions.exists(c, c.type == 'ReplicaFailure' && c.status == 'True') ? 'ReplicaFailure' :
      status.?state.orValue('') == 'failed' ? 'Failed' :
      conditions.exists(c, c.type == 'HeadPodReady' && c.status != 'True') ? 'HeadNotReady' :
      status.?readyWorkerReplicas.orValue(status.?availableWorkerReplicas.orValue(0))
        < status.?desiredWorkerReplicas.orValue(0) ? 'WorkersNotReady' :
      conditions.exists(c, c.type == 'HeadPodReady') || status.?state.orValue('') == 'ready' ? 'Ready' : 'Pending')
  message: |
    cel.bind(conditions, status.?conditions.orValue([]),
      (conditions.filter(c, c.type == 'ReplicaFailure' && c.status == 'True') +
       conditions.filter(c, c.type == 'HeadPodReady' && c.status != 'True'))
      [?0].?message.orValue(status.?reason.orValue('')))
