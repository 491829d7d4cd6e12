- apiVersion: ray.io/v1
  kind: RayJob
  # On the submitter's Pods in recent releases. The cluster's Pods belong to its RayCluster.
  podLabel: ray.io/originated-from-cr-name
  # KubeRay need not write the status for a change of the spec alone, so observedGeneration can stay behind.
  ignoreGeneration: true
  suspended: status.jobDeploymentStatus in ['Suspending', 'Suspended']
  # `jobStatus` alone is no end: a failed attempt may be retried. A job that was stopped is Complete, but did not succeed.
  succeeded: status.jobDeploymentStatus == 'Complete' && !(status.?jobStatus.orValue('') in ['FAILED', 'STOPPED'])
  failed: status.?jobDeploymentStatus.orValue('') in ['Complete', 'Failed', 'ValidationFailed']
  reason: |
    cel.bind(stage, status.?jobDeploymentStatus.orValue(''),
      stage == '' ? 'Pending' :
      stage == 'Failed' ? status.?reason.orValue('Failed') :
      stage != 'Complete' ? stage :
      {'FAILED': 'AppFailed', 'STOPPED': 'Stopped'}[?status.?jobStatus.orValue('')].orValue('Completed'))
  message: status.message
