- apiVersion: leaderworkerset.x-k8s.io/v1
  kind: LeaderWorkerSet
  podLabel: leaderworkerset.sigs.k8s.io/name
  # It has no condition for failure: its Pods tell. Early releases say UpgradeInProgress.
  inProgress: |
    status.?conditions.orValue([]).exists(c, c.type in ['UpdateInProgress', 'UpgradeInProgress'] && c.status == 'True')
  current: status.?readyReplicas.orValue(0) >= spec.?replicas.orValue(1)
  reason: |
    status.?conditions.orValue([]).exists(c, c.type in ['UpdateInProgress', 'UpgradeInProgress'] && c.status == 'True')
      ? 'Updating' :
    status.?readyReplicas.orValue(0) >= spec.?replicas.orValue(1) ? 'Available' : 'GroupsNotReady'
  message: |
    '%d of %d groups are ready'.format([status.?readyReplicas.orValue(0), spec.?replicas.orValue(1)])
