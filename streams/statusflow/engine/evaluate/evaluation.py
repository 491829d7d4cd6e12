"""The trigger of one evaluation of a root, and the result of that evaluation."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import msgspec

from statusflow.kinds.resolver import Verdict
from statusflow.model import wire
from statusflow.model.texts import clip
from statusflow.model.wire import Resource

BRIEF_BYTES = 200
SETTLE_SECONDS = 5
"""A root and its Pods report the same thing a moment apart. A change that reverts within this time is ignored."""


class Trigger(msgspec.Struct, gc=False):
    """The fact or tick for which a root is evaluated."""

    time: float
    """The time at which resulting changes are dated."""
    clock: float
    """The time that the root's cluster has reached. Timers are set and fired by it."""
    received: float
    """When Kafka received the event. Rows expire by this time."""
    ticked: bool = False
    is_own: bool = False
    """The fact is about the root itself."""
    is_leaf: bool = False
    """The fact is about an object that owns nothing, so no root's top or labels can have changed."""
    evidence: float | None = None
    """When the reported state came about, if that is known."""
    due: float | None = None
    """When the review that woke the root was due."""


class RecordFields(NamedTuple):
    """The fields of a record whose change causes no `status.changed` event. They have the same names there."""

    available: bool | None = None
    causes_total: int | None = 0
    chain: list[wire.Owner] = []
    generation: int | None = None
    observed_generation: int | None = None
    last_change: wire.SpecChange | None = None
    gpus: int | None = 0
    unlisted_causes: dict[str, dict[str, str]] | None = None
    recent_crash: wire.Cause | None = None


class Evaluation(msgspec.Struct, gc=False):
    """The result of one evaluation, from which the record and the events are built."""

    resource: Resource
    verdict: Verdict
    fields: RecordFields
    can_become_stuck: bool = False
    began: float | None = None
    """When the health began, according to the objects' own timestamps."""
    crash: wire.Cause | None = None
    deleted_crashes: Collection[str] = ()
    """The names of the Pods that had crashed, and have just been deleted."""
    milestones: Sequence[dict[str, Any]] = ()


def brief(cause: wire.Cause) -> wire.Cause:
    """Returns the cause with each of its texts cut to `BRIEF_BYTES`."""
    texts = {name: value for name, value in msgspec.structs.asdict(cause).items() if isinstance(value, str)}
    return msgspec.structs.replace(cause, **{name: clip(text, BRIEF_BYTES) for name, text in texts.items()})
