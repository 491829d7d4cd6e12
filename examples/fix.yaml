# This continues crash.yaml. Someone restores the memory limit.
# Invented watch events, cut down to the fields that matter. Run them with `statusflow replay`.
---
# The rollback makes the old Pod the current one again.
type: MODIFIED
time: "2026-03-02T09:30:00Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: checkout
    namespace: shop
    uid: checkout
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: payments}
    generation: 3
    resourceVersion: "108"
  spec:
    replicas: 1
    template:
      spec:
        containers: [{name: server, image: "registry.example.com/checkout:1.4", resources: {limits: {memory: 16Gi}}}]
  status: {observedGeneration: 3, replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
# The crashing Pod is removed.
type: DELETED
time: "2026-03-02T09:30:05Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-58fb6-x5d8r
    namespace: shop
    uid: checkout-58fb6-x5d8r
    creationTimestamp: "2026-03-02T09:10:00Z"
    labels: {pod-template-hash: 58fb6}
    ownerReferences:
      - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-58fb6, uid: checkout-58fb6, controller: true}
    resourceVersion: "109"
  spec:
    nodeName: gpu-1
    containers: [{name: server, resources: {limits: {memory: 8Gi}}}]
  status:
    phase: Running
    conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-03-02T09:10:00Z"}]
    containerStatuses:
      - name: server
        ready: false
        restartCount: 1
        state: {waiting: {reason: CrashLoopBackOff}}
        lastState:
          terminated:
            reason: OOMKilled
            exitCode: 137
            startedAt: "2026-03-02T09:10:51Z"
            finishedAt: "2026-03-02T09:11:40Z"
---
type: MODIFIED
time: "2026-03-02T09:30:05Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: checkout
    namespace: shop
    uid: checkout
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: payments}
    generation: 3
    resourceVersion: "110"
  spec:
    replicas: 1
    template:
      spec:
        containers: [{name: server, image: "registry.example.com/checkout:1.4", resources: {limits: {memory: 16Gi}}}]
  status: {observedGeneration: 3, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
