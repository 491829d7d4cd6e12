- apiVersion: kueue.x-k8s.io/v1beta2
  kind: Workload
  suspended: |
    !spec.active && !status.?conditions.orValue([]).exists(c, c.type == 'Finished' && c.status == 'True')
  # Early releases say JobFinished for either end. Nothing has failed in a slice that a larger one replaces, or in a
  # workload whose owner was deleted.
  succeeded: |
    status.conditions.exists(c, c.type == 'Finished' && c.status == 'True' &&
      c.?reason.orValue('') in ['Succeeded', 'JobFinished', 'WorkloadSliceReplaced', 'OwnerNotFound'])
  failed: status.?conditions.orValue([]).exists(c, c.type == 'Finished' && c.status == 'True')
  # An evicted workload stays Admitted until its Pods are gone. It then queues again, so it has not failed.
  current: |
    status.?conditions.orValue([]).exists(c, c.type == 'Admitted' && c.status == 'True') &&
    !status.conditions.exists(c, c.type == 'Evicted' && c.status == 'True')
  reason: |
    cel.bind(holding, status.?conditions.orValue([]).filter(c, c.status == 'True'),
      holding.exists(c, c.type == 'Finished') ? holding.filter(c, c.type == 'Finished')[0].reason :
      !spec.?active.orValue(true) ? 'Deactivated' :
      holding.exists(c, c.type == 'Evicted') ? holding.filter(c, c.type == 'Evicted')[0].reason :
      holding.exists(c, c.type == 'Admitted') ? 'Admitted' :
      holding.exists(c, c.type == 'QuotaReserved') ? 'AwaitingAdmissionChecks' :
      status.?conditions.orValue([]).filter(c, c.type == 'QuotaReserved')[?0].?reason.orValue('Pending'))
  message: |
    (status.conditions.filter(c, c.type == 'Finished' && c.status == 'True') +
     status.conditions.filter(c, c.type == 'Evicted' && c.status == 'True') +
     status.conditions.filter(c, c.type == 'QuotaReserved'))[0].message
