"""A gang that Volcano has not let into its queue says why. Only a Normal Event on the PodGroup tells."""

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
