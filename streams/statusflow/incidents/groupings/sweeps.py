"""The runs of one sweep are one incident if they go wrong in the same way.

A sweep's runs have the same `generateName`, or names that differ only in their numbers or in a random suffix. A run
that is submitted after the others have failed is a new attempt, and its failure is news.
"""

import re
from functools import cache

from statusflow.diagnosis.catalogue import family_of
from statusflow.incidents.groups import SharedCause, Span, usual_joinable_until
from statusflow.incidents.policy import IncidentPolicy
from statusflow.incidents.troubles import Trouble
from statusflow.ingest.events import GroupKind
from statusflow.kinds.declaration import POD
from statusflow.kinds.registry import BUILT_IN
from statusflow.records.derived_fields import seconds

SWEEP = "Sweep"

# The letters and digits are those of apimachinery's random names, which Katib uses too.
_VARYING = re.compile(r"(?<=-)(?:\d[\d.]*(?:e-?\d+)?(?=-|$)|[bcdfghjklmnpqrstvwxz2456789]{5,8}$)")
_NEXT_RUN_SECONDS = 60
"""A controller that runs one trial at a time starts the next within this time."""


@cache
def may_be_run(group_kind: GroupKind) -> bool:
    """Tells whether the kind can be a run. A kind that is not built in shows that it is one only by failing."""
    declared = BUILT_IN.get(group_kind)
    return not declared or declared.is_job or group_kind == POD


def span_of(trouble: Trouble, policy: IncidentPolicy) -> Span | None:
    resource, failure = trouble.resource, trouble.cause
    group_kind = resource.group, resource.kind
    is_run = may_be_run(group_kind) and (group_kind in BUILT_IN or trouble.failed_at is not None)
    names = f"{resource.generate_name}*" if resource.generate_name else _VARYING.sub("*", resource.name)
    if not (is_run and failure) or names == resource.name:
        return None
    exit = "" if failure.exit_code is None else f", exit code {failure.exit_code}"
    what = f"fails with {family_of(failure.reason)}{exit}"
    cause = SharedCause(resource.cluster, SWEEP, resource.namespace, names, what)
    start = max(seconds(resource.created) or trouble.began, trouble.began - policy.failure_lasts)
    joinable_until = (
        trouble.failed_at + _NEXT_RUN_SECONDS if trouble.failed_at else usual_joinable_until(trouble, policy)
    )
    return Span(cause, min(start, trouble.began), joinable_until, (cause, group_kind))
