# A Node stops answering for 12 minutes, and takes down the services of two teams.
# Invented watch events, cut down to the fields that matter. Run them with `statusflow replay`.
---
# The Node is ready.
type: ADDED
time: "2026-03-02T09:45:00Z"
object:
  apiVersion: v1
  kind: Node
  metadata:
    name: gpu-2
    uid: gpu-2
    creationTimestamp: "2026-03-02T07:00:00Z"
    resourceVersion: "111"
  status:
    conditions:
      - type: Ready
        status: "True"
        reason: KubeletReady
        lastTransitionTime: "2026-03-02T07:01:00Z"
---
# Each service has its only Pod there.
type: ADDED
time: "2026-03-02T09:45:00Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: vectors-0
    namespace: search
    uid: vectors-0
    creationTimestamp: "2026-03-02T08:00:00Z"
    ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: vectors, uid: vectors, controller: true}
    resourceVersion: "112"
  spec: {nodeName: gpu-2, containers: [{name: server, resources: {limits: {nvidia.com/gpu: "2"}}}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-02T08:01:00Z"}]
    containerStatuses: [{name: server, ready: true, state: {running: {startedAt: "2026-03-02T08:00:05Z"}}}]
---
type: ADDED
time: "2026-03-02T09:45:00Z"
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: vectors
    namespace: search
    uid: vectors
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: search}
    generation: 1
    resourceVersion: "113"
  spec: {replicas: 1}
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
type: ADDED
time: "2026-03-02T09:45:00Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: detector-5c8d4-t2w9z
    namespace: vision
    uid: detector-5c8d4-t2w9z
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {pod-template-hash: 5c8d4}
    ownerReferences:
      - {apiVersion: apps/v1, kind: ReplicaSet, name: detector-5c8d4, uid: detector-5c8d4, controller: true}
    resourceVersion: "114"
  spec: {nodeName: gpu-2, containers: [{name: server, resources: {limits: {nvidia.com/gpu: "4"}}}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-02T08:01:00Z"}]
    containerStatuses: [{name: server, ready: true, state: {running: {startedAt: "2026-03-02T08:00:05Z"}}}]
---
type: ADDED
time: "2026-03-02T09:45:00Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: detector
    namespace: vision
    uid: detector
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: vision}
    generation: 1
    resourceVersion: "115"
  spec: {replicas: 1}
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
# The Node goes silent.
type: MODIFIED
time: "2026-03-02T10:00:00Z"
object:
  apiVersion: v1
  kind: Node
  metadata:
    name: gpu-2
    uid: gpu-2
    creationTimestamp: "2026-03-02T07:00:00Z"
    resourceVersion: "116"
  status:
    conditions:
      - type: Ready
        status: Unknown
        reason: NodeStatusUnknown
        message: Kubelet stopped posting node status.
        lastTransitionTime: "2026-03-02T10:00:00Z"
---
# Kubernetes marks its Pods as not ready.
type: MODIFIED
time: "2026-03-02T10:00:00Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: vectors-0
    namespace: search
    uid: vectors-0
    creationTimestamp: "2026-03-02T08:00:00Z"
    ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: vectors, uid: vectors, controller: true}
    resourceVersion: "117"
  spec: {nodeName: gpu-2, containers: [{name: server, resources: {limits: {nvidia.com/gpu: "2"}}}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-03-02T10:00:00Z"}]
    containerStatuses: [{name: server, ready: true, state: {running: {startedAt: "2026-03-02T08:00:05Z"}}}]
---
type: MODIFIED
time: "2026-03-02T10:00:00Z"
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: vectors
    namespace: search
    uid: vectors
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: search}
    generation: 1
    resourceVersion: "118"
  spec: {replicas: 1}
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0}
---
type: MODIFIED
time: "2026-03-02T10:00:00Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: detector-5c8d4-t2w9z
    namespace: vision
    uid: detector-5c8d4-t2w9z
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {pod-template-hash: 5c8d4}
    ownerReferences:
      - {apiVersion: apps/v1, kind: ReplicaSet, name: detector-5c8d4, uid: detector-5c8d4, controller: true}
    resourceVersion: "119"
  spec: {nodeName: gpu-2, containers: [{name: server, resources: {limits: {nvidia.com/gpu: "4"}}}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-03-02T10:00:00Z"}]
    containerStatuses: [{name: server, ready: true, state: {running: {startedAt: "2026-03-02T08:00:05Z"}}}]
---
type: MODIFIED
time: "2026-03-02T10:00:00Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: detector
    namespace: vision
    uid: detector
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: vision}
    generation: 1
    resourceVersion: "120"
  spec: {replicas: 1}
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 0, availableReplicas: 0}
---
# The Node comes back.
type: MODIFIED
time: "2026-03-02T10:12:00Z"
object:
  apiVersion: v1
  kind: Node
  metadata:
    name: gpu-2
    uid: gpu-2
    creationTimestamp: "2026-03-02T07:00:00Z"
    resourceVersion: "121"
  status:
    conditions:
      - type: Ready
        status: "True"
        reason: KubeletReady
        lastTransitionTime: "2026-03-02T10:12:00Z"
---
# Both services recover.
type: MODIFIED
time: "2026-03-02T10:12:00Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: vectors-0
    namespace: search
    uid: vectors-0
    creationTimestamp: "2026-03-02T08:00:00Z"
    ownerReferences:
      - {apiVersion: apps/v1, kind: StatefulSet, name: vectors, uid: vectors, controller: true}
    resourceVersion: "122"
  spec: {nodeName: gpu-2, containers: [{name: server, resources: {limits: {nvidia.com/gpu: "2"}}}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-02T10:12:00Z"}]
    containerStatuses: [{name: server, ready: true, state: {running: {startedAt: "2026-03-02T08:00:05Z"}}}]
---
type: MODIFIED
time: "2026-03-02T10:12:00Z"
object:
  apiVersion: apps/v1
  kind: StatefulSet
  metadata:
    name: vectors
    namespace: search
    uid: vectors
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: search}
    generation: 1
    resourceVersion: "123"
  spec: {replicas: 1}
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
---
type: MODIFIED
time: "2026-03-02T10:12:00Z"
object:
  apiVersion: v1
  kind: Pod
  metadata:
    name: detector-5c8d4-t2w9z
    namespace: vision
    uid: detector-5c8d4-t2w9z
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {pod-template-hash: 5c8d4}
    ownerReferences:
      - {apiVersion: apps/v1, kind: ReplicaSet, name: detector-5c8d4, uid: detector-5c8d4, controller: true}
    resourceVersion: "124"
  spec: {nodeName: gpu-2, containers: [{name: server, resources: {limits: {nvidia.com/gpu: "4"}}}]}
  status:
    phase: Running
    conditions: [{type: Ready, status: "True", lastTransitionTime: "2026-03-02T10:12:00Z"}]
    containerStatuses: [{name: server, ready: true, state: {running: {startedAt: "2026-03-02T08:00:05Z"}}}]
---
type: MODIFIED
time: "2026-03-02T10:12:00Z"
object:
  apiVersion: apps/v1
  kind: Deployment
  metadata:
    name: detector
    namespace: vision
    uid: detector
    creationTimestamp: "2026-03-02T08:00:00Z"
    labels: {team: vision}
    generation: 1
    resourceVersion: "125"
  spec: {replicas: 1}
  status: {observedGeneration: 1, replicas: 1, updatedReplicas: 1, readyReplicas: 1, availableReplicas: 1}
