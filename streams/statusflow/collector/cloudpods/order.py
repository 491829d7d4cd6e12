"""Orders the changes that one poll has found.

The engine judges an llm after each event, so between two events it sees a mix of new and old rows. That mix must not
look like a failure, as a running server beside its old, exited container would.
"""

from collections.abc import Iterable

from statusflow.ingest.envelopes.cloudpods import columns
from statusflow.ingest.events import WatchEvent
from statusflow.kinds.llm import rules
from statusflow.kinds.llm.cloudpods import CONTAINER, LLM, SERVER


def in_safe_order(events: Iterable[WatchEvent]) -> list[WatchEvent]:
    return sorted(events, key=_rank)


def _rank(event: WatchEvent) -> int:
    kind, status = event.group_kind, columns(event.raw).status
    if kind == LLM and (event.deleted or (event.type == "MODIFIED" and rules.is_owned_by_a_task(status))):
        return 0  # it no longer follows its server and its containers
    if kind == SERVER and rules.matching_rule(status, "") == rules.STOPPED:
        return 1  # a stopped server outweighs its containers
    if kind == CONTAINER:
        return 3 if event.deleted else 2
    return 4 if kind == SERVER else 5
