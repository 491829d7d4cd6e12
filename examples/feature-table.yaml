# A custom resource that statusflow does not know. Its operator reports its state in `status.sync`.
# These are invented watch events. Run them with `statusflow replay`.
---
type: ADDED
time: "2026-03-02T09:00:00Z"
object:
  apiVersion: example.com/v1
  kind: FeatureTable
  metadata: {name: clicks, namespace: ads, uid: clicks, resourceVersion: "1"}
  status: {sync: Backfilling}
---
type: MODIFIED
time: "2026-03-02T09:04:00Z"
object:
  apiVersion: example.com/v1
  kind: FeatureTable
  metadata: {name: clicks, namespace: ads, uid: clicks, resourceVersion: "2"}
  status: {sync: InSync}
---
type: MODIFIED
time: "2026-03-02T09:10:00Z"
object:
  apiVersion: example.com/v1
  kind: FeatureTable
  metadata: {name: clicks, namespace: ads, uid: clicks, resourceVersion: "3"}
  status: {sync: Diverged, detail: 1200 rows differ from the offline store}
