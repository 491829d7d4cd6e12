"""The catalogue of reasons, for code that reads records. Importing it declares the reasons of every kind and rule."""

from collections.abc import Sequence

import statusflow.diagnosis.last_resort
import statusflow.diagnosis.registry
import statusflow.kinds.registry  # noqa: F401
from statusflow.kinds.declaration import NODE
from statusflow.kinds.kubernetes.words import STOPPED
from statusflow.model.reasons import BY_WORD, CATALOGUE, OTHER, Fault, Reason
from statusflow.model.times import parse_time
from statusflow.model.wire import Cause

REASONS = sorted(CATALOGUE.values(), key=lambda reason: (reason.rank, reason.code))
WORDS = frozenset(BY_WORD)
"""Every value of a cause's `reason` that the catalogue knows."""
_FAULTS = {fault.value: fault for fault in Fault}
# Kubernetes marks a Node as not ready up to this long after it died, and its Pods' peers may fail before that.
_MARKING_SECONDS = 60


def reason_of(cause: Cause) -> Reason:
    """Returns the cause's reason.

    Releases before 0.3 published no `code`, so their causes are looked up by `reason`.
    """
    return CATALOGUE.get(cause.code, OTHER) if cause.code else BY_WORD.get(cause.reason, OTHER)


def fault_of(cause: Cause) -> Fault:
    """Returns who has to act. A signature's fault overrides the reason's, and a Node's problem is infrastructure."""
    if cause.kind == NODE[1]:
        return Fault.INFRASTRUCTURE
    return _FAULTS.get(cause.fault or "") or reason_of(cause).fault


def is_lost(cause: Cause) -> bool:
    """Returns whether the Pod went down with its Node, as opposed to failing on a Node that works."""
    return reason_of(cause).is_loss_of_node


def came_before(time: str, loss: Cause) -> bool:
    """Returns whether a problem that began at `time` is too early to have been caused by this loss of a Node."""
    return 0 < (parse_time(time) or 0) < (parse_time(loss.time or "") or 0) - _MARKING_SECONDS


def was_stopped(causes: Sequence[Cause]) -> bool:
    """Returns whether the root has Failed only because someone stopped it."""
    return bool(causes) and causes[0].code == STOPPED.code


def family_of(word: str) -> str:
    """Returns one name for all the reasons that the kubelet cycles through, so that the cycle counts as one change."""
    return BY_WORD.get(word, OTHER).family or word
