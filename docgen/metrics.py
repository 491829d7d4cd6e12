"""Writes the manual's list of metrics from the catalogue."""

from statusflow.metrics.catalogue import GROUPS
from statusflow.metrics.declaration import Group

PAGE = "reference/metrics.md"

_HEAD = """\
# Metrics

This page lists every Prometheus metric that statusflow exposes. [Monitoring](../operate/monitoring.md) explains how to
scrape them and how to add them up. `./dev docs` writes this page from `streams/statusflow/metrics/catalogue.py`.

The names use two words of statusflow's own. A [root](glossary.md) is an object that statusflow reports on, such as a
Deployment, a Job or a Node. A **top** is a root that is not part of another root. A JobSet with one Job is two roots
and one top, so count tops if one failure should count once.

A gauge that counts incidents, GPUs or roots has no series where there is nothing to count. On Linux, each process also
exposes the standard `process_*` metrics.
"""

_TAIL = """
## Labels

| Label | Value |
|---|---|
| `team` | The label that `--team-label` names. It is empty for a top without one, and for a Node by itself. |
| `cause` | The [code](reasons.md) of the first cause, or its own word if the code is `Other` or `OwnStatus`. |
| `fault` | Who has to act on that cause: `workload`, `infrastructure` or `choice`. It is empty if there is no cause. |
| `direct_id` | A random id that each `serve --direct` process adds to the fleet's series. |

An incident takes its `cause` and `fault` from the first workload that it hit, among those that have not recovered.

With `--metrics-namespaces`, each gauge of the fleet except `statusflow_tops_on_lost_node` also has the label
`namespace`.

The `reason` of `statusflow_collector_errors_total` is one of these:

| `reason` | Meaning |
|---|---|
| `Expired`, `TooManyRequests` | HTTP 410 and 429. A few are normal. A quiet watch of Events expires uncounted. |
| `Unauthorized`, `Forbidden`, `BadRequest` | HTTP 401, 403 and 400. |
| `NotServed` | HTTP 404, or the cluster does not have a `--kind`. |
| `ServerError` | Any other HTTP error. |
| `Credentials` | The kubeconfig, a token's file or the exec plugin failed. |
| `Connection` | A connection failed or broke. |
| `Silent` | No data came for too long. |
| `Malformed` | The reply did not come from an API server. |
| `OtherCluster` | The name belongs to [another cluster](../operate/clusters.md#one-name-for-one-cluster). |
| `Rejected` | An object could not be used, or is too large for the topic. |
"""


def text() -> str:
    return _HEAD + "".join(map(_section, GROUPS)) + _TAIL


def _section(group: Group) -> str:
    commands = " and ".join(f"`{command}`" for command in group.commands)
    rows = "".join(
        f"| `{metric.name}` | {metric.metric_type} | {', '.join(metric.labels)} | {metric.meaning} |\n"
        for metric in group.metrics
    )
    return (
        f"\n## {group.title}\n\nThese metrics come from {commands}.\n\n"
        f"| Metric | Type | Labels | Meaning |\n|---|---|---|---|\n{rows}"
    )
