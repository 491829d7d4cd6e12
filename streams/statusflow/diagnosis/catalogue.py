"""The catalogue of reasons, for those who read records. Importing it declares the reasons of every kind and rule."""

from collections.abc import Sequence

import statusflow.diagnosis.last_resort
import statusflow.diagnosis.registry
import statusflow.kinds.registry  # noqa: F401
from statusflow.kinds.kubernetes.words import STOPPED
from statusflow.model.reasons import BY_WORD, CATALOGUE, OTHER, Fault, Reason
from statusflow.model.wire import Cause

REASONS = sorted(CATALOGUE.values(), key=lambda reason: (reason.rank, reason.code))
WORDS = frozenset(BY_WORD)
"""Every value of a cause's `reason` that the catalogue knows."""
_FAULTS = {fault.value: fault for fault in Fault}


def reason_of(cause: Cause) -> Reason:
    """Releases before 0.3 published no code, so their causes go by their word."""
    return CATALOGUE.get(cause.code, OTHER) if cause.code else BY_WORD.get(cause.reason, OTHER)


def fault_of(cause: Cause) -> Fault:
    """A signature knows better than the exit that it explains."""
    return _FAULTS.get(cause.fault or "") or reason_of(cause).fault


def is_lost(cause: Cause) -> bool:
    """The Node failed the Pod, which did not just happen to fail there."""
    return reason_of(cause).is_loss_of_node


def was_stopped(causes: Sequence[Cause]) -> bool:
    """The root has Failed only because somebody ended it."""
    return bool(causes) and causes[0].code == STOPPED.code


def family_of(word: str) -> str:
    """The words through which the kubelet cycles give the same answer, so that the cycle is one change."""
    return BY_WORD.get(word, OTHER).family or word
