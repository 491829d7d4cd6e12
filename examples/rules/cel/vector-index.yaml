healthCheckExprs:
  - apiVersion: example.com/v1
    kind: VectorIndex
    failed: status.phase == 'Corrupt'
    current: status.phase == 'Serving'
    reason: status.phase
    message: status.error
    podLabel: example.com/index
