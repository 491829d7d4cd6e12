- apiVersion: jobset.x-k8s.io/v1alpha2
  kind: JobSet
  podLabel: jobset.sigs.k8s.io/jobset-name
  suspended: |
    spec.suspend &&
    !status.?conditions.orValue([]).exists(c, c.type in ['Completed', 'Failed'] && c.status == 'True')
  succeeded: status.conditions.exists(c, c.type == 'Completed' && c.status == 'True')
  failed: status.?conditions.orValue([]).exists(c, c.type == 'Failed' && c.status == 'True')
  # Only an ended JobSet says why. Until one of its Jobs is ready or done it is Pending, and so can become stuck.
  reason: |
    cel.bind(ends, status.?conditions.orValue([]).filter(c, c.type in ['Completed', 'Failed'] && c.status == 'True'),
      size(ends) > 0 ? ends[0].reason :
      spec.?suspend.orValue(false) ? 'Suspended' :
      status.?replicatedJobsStatus.orValue([]).exists(j, j.?ready.orValue(0) + j.?succeeded.orValue(0) > 0)
        ? 'Running' : 'Pending')
  message: status.conditions.filter(c, c.type in ['Completed', 'Failed'] && c.status == 'True')[0].message
