"""Adds why Volcano has not admitted a gang to its queue. Volcano says that only in a Normal Event on the PodGroup."""

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.kinds.scheduling.volcano import PodGroupFacts


def _join(group: PodGroupFacts, related: Related) -> None:
    for event in related.events:
        if event.is_normal and group.awaits_queue:
            why = f"Volcano says: {event.message}"
            group.causes = tuple(structs.replace(one, message=f"{one.message}. {why}") for one in group.causes)


RULE: Rule[None] = Rule("gang queues", joins=[Join(PodGroupFacts, _join)])
