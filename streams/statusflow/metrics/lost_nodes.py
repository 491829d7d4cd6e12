"""Which Node took a top down, so that an alert can name it.

The tops of one Node lie in many partitions and workers. Each counts its own, and Prometheus adds them up.
"""

import math
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from statusflow.metrics.labels import OTHER, Labels
from statusflow.model.health import Health
from statusflow.model.reasons import reason_for
from statusflow.model.times import parse_time
from statusflow.model.wire import Record

MAX_NODES = 500
FAILED_COUNTS_SECONDS = 15 * 60

# The characters that Kubernetes allows, so no Node is called `Other`. The name ends up in alerts and commands.
_is_node_name = re.compile(r"[a-z0-9][a-z0-9.-]{0,252}").fullmatch


class NodeLoss(NamedTuple):
    cluster: str
    node: str
    until: float
    """When it no longer counts, even if the record stays as it is."""


def loss_of(top: Record, cluster: str) -> NodeLoss | None:
    """Returns None unless the top is in a lost Node's incident. `cluster` is the label value of the top's cluster."""
    episode = top.episode
    if not (episode and not episode.ended and (origin := episode.origin) and reason_for(origin.code).is_loss_of_node):
        return None
    if (owner := top.resource.owner) and owner.kind == "Node":
        return None  # a static Pod, which even an empty Node has
    until = math.inf
    if top.health is Health.FAILED:
        # Jobs may fail within seconds, so they must count. But they keep their cause long after the Node is back.
        until = (parse_time(top.health_since or top.since) or 0) + FAILED_COUNTS_SECONDS
    return NodeLoss(cluster, origin.subject.name if _is_node_name(origin.subject.name) else OTHER, until)


def tops_by_node(partitions: Iterable[Counter[NodeLoss]], now: float) -> Counter[Labels]:
    """Counts the tops by cluster and Node.

    The Nodes that get a label of their own are chosen again each time, because Nodes keep coming and going.
    """
    found: Counter[Labels] = Counter()
    for losses in partitions:
        for loss, tops in losses.items():
            if now < loss.until:
                found[loss.cluster, loss.node] += tops
    for key in sorted(found, key=lambda key: (-found[key], key))[MAX_NODES:]:
        tops = found.pop(key)
        found[key[0], OTHER] += tops
    return found
