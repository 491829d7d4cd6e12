# A Deployment gets a lower memory limit, and its new Pod keeps running out of memory.
# Invented watch events, cut down to the fields that matter. Run them with `statusflow replay`.
---
# The Deployment has one Pod, which is ready.
type: ADDED
time: "2026-03-02T09:00:00Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: checkout-6d9f7-k2p4w
    namespace: shop
    uid: checkout-6d9f7-k2p4w
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {pod-template-hash: 6d9f7}
    ownerReferences:
      - {apiVersion: apps/v1, kind: ReplicaSet, name: checkout-6d9f7, uid: checkout-6d9f7, controller: true}
    resourceVersion: "101"
  spec:
    nodeName: gpu-1
    containers: [{name: server, resources: {limits: {memory: 16Gi}}}]
  status:
    phase: Running
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-02T08:01:00Z"}]
    containerStatuses:
      - name: server
        ready: true
        state: {running: {startedAt: "2026-03-02T08:00:05Z"}}
---
type: ADDED
time: "2026-03-02T09:00:00Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: checkout
    namespace: shop
    uid: checkout
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: payments}
    generation: 1
    resourceVersion: "102"
  spec:
    replicas: 1
    template:
      spec:
        containers: [{name: server, image: "registry.example.com/checkout:1.4", resources: {limits: {memory: 16Gi}}}]
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
# Someone halves the memory limit.
type: MODIFIED
time: "2026-03-02T09:10:00Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: checkout
    namespace: shop
    uid: checkout
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: payments}
    generation: 2
    resourceVersion: "103"
  spec:
    replicas: 1
    template:
      spec:
        containers: [{name: server, image: "registry.example.com/checkout:1.4", resources: {limits: {memory: 8Gi}}}]
  status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
# The new Pod starts to load its model.
type: ADDED
time: "2026-03-02T09:10:02Z"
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
    resourceVersion: "104"
  spec:
    nodeName: gpu-1
    containers: [{name: server, resources: {limits: {memory: 8Gi}}}]
  status:
    phase: Running
    conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-03-02T09:10:00Z"}]
    containerStatuses:
      - name: server
        ready: false
        state: {running: {startedAt: "2026-03-02T09:10:02Z"}}
---
# Its container is killed, and the kubelet restarts it.
type: MODIFIED
time: "2026-03-02T09:10:51Z"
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
    resourceVersion: "105"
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
        state: {running: {startedAt: "2026-03-02T09:10:51Z"}}
        lastState:
          terminated:
            reason: OOMKilled
            exitCode: 137
            startedAt: "2026-03-02T09:10:02Z"
            finishedAt: "2026-03-02T09:10:50Z"
---
# It is killed again.
type: MODIFIED
time: "2026-03-02T09:11:40Z"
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
    resourceVersion: "106"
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
# Nothing has changed a few minutes later.
type: MODIFIED
time: "2026-03-02T09:15:00Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: checkout
    namespace: shop
    uid: checkout
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: payments}
    generation: 2
    resourceVersion: "107"
  spec:
    replicas: 1
    template:
      spec:
        containers: [{name: server, image: "registry.example.com/checkout:1.4", resources: {limits: {memory: 8Gi}}}]
  status: {observedGeneration: 2, replicas: 2, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
