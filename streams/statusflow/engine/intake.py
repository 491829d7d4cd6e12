"""The way in for every decoded event, in the worker as in `replay`: the user's scripts first, then `route`."""

from collections.abc import Callable, Container
from dataclasses import dataclass, field

from statusflow.engine.policy import Policy
from statusflow.engine.routing import Receipt, Routed, Router, resolver_error
from statusflow.envelopes.decode import rejection
from statusflow.envelopes.events import Decoded, GroupKind, Rejected, Skipped, WatchEvent
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.catalog import Catalog
from statusflow.resolvers.ownership import SECRET

_NO_STATUS = Skipped("no_status")


@dataclass(frozen=True)
class Rules:
    """What the user adds to the built-in resolvers."""

    catalog: Catalog = field(default_factory=Catalog)
    judge: Callable[[WatchEvent, float], Verdict | None] | None = None
    """Given an event and its time, a script's verdict; None for a kind without a script."""
    blocks: bool = False
    """`judge` may wait for another process, so an event loop must not call it."""
    kinds: Container[GroupKind] = frozenset()
    """The kinds that a script judges. Wildcards make them endless, so they cannot be listed."""

    def covers(self, group_kind: GroupKind) -> bool:
        """Whether the kind has a rule: the user's, a shipped one or a plugin's."""
        ruled = (self.kinds, self.catalog.plugins, self.catalog.shipped)
        return group_kind != SECRET and any(group_kind in kinds for kinds in ruled)


class Intake:
    def __init__(self, policy: Policy, rules: Rules) -> None:
        self._route = Router(policy, rules.catalog).route
        self._judge = rules.judge

    def take(self, item: Decoded, receipt: Receipt) -> list[Routed] | Skipped | Rejected:
        """Never raises for anything that an input can hold."""
        if not isinstance(item, WatchEvent):
            return item
        try:
            ruling = self._judge(item, min(item.time or receipt.received, receipt.received)) if self._judge else None
            return self._routed(item, receipt, ruling) or _NO_STATUS
        except (Rejected, ValueError, RecursionError) as error:
            return rejection(error)

    def _routed(self, event: WatchEvent, receipt: Receipt, ruling: Verdict | None) -> list[Routed]:
        try:
            return self._route(event, receipt, ruling)
        except (ArithmeticError, AttributeError, LookupError, TypeError) as error:
            # A mistake of ours in reading a child. Raised, it would end each owner of the partition in turn.
            raise Rejected("InternalError", resolver_error(error).message) from None
