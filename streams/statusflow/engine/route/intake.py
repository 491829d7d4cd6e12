"""The entry point for every decoded event. It masks the event, runs the user's scripts, and calls the router."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field

import msgspec

from statusflow.engine.policy import Policy
from statusflow.engine.route.clocks import Reading
from statusflow.engine.route.router import Receipt, Routed, Router, resolver_error, to_store
from statusflow.engine.state.facts import Fact
from statusflow.ingest.envelopes.decode import rejection
from statusflow.ingest.events import Decoded, GroupKind, Rejected, Skipped, WatchEvent
from statusflow.ingest.fields.rule_fields import RuleText
from statusflow.ingest.logs.signatures import Signature
from statusflow.ingest.masking.redaction import redacted_object, redacted_status
from statusflow.kinds.children.events import ABOUT_OTHERS, may_explain
from statusflow.kinds.registry import Registry
from statusflow.kinds.resolver import Verdict
from statusflow.kinds.statusless import SECRET

INTERNAL_ERROR = "InternalError"
_NO_STATUS = Skipped("no_status")

Cut = list[Fact] | Skipped | Rejected
"""The facts that were cut from one item of the input, or why there are none."""


@dataclass(frozen=True)
class Rules:
    """What the user adds to the built-in resolvers."""

    registry: Registry = field(default_factory=Registry)
    judge: Callable[[WatchEvent, float], Verdict | None] | None = None
    """Returns a script's verdict for an event at a time, or None if the kind has no script."""
    blocks: bool = False
    """`judge` may wait for another process, so an event loop must not call it."""
    kinds: Container[GroupKind] = frozenset()
    """The kinds that a script judges. Wildcards make them endless, so they cannot be listed."""
    text_for: Callable[[GroupKind], RuleText | None] = lambda group_kind: None
    """The text of the script or the plugin that judges a kind."""
    signatures: Sequence[Signature] = ()
    """The user's log signatures, which are tried before the built-in ones."""

    def covers(self, group_kind: GroupKind) -> bool:
        """Returns whether the kind is watched by default, because its declaration says so or it has a rule."""
        return group_kind != SECRET and (group_kind in self.registry.watched or group_kind in self.kinds)


class Intake:
    def __init__(self, policy: Policy, rules: Rules) -> None:
        self._route = Router(policy, rules.registry).route
        self._judge, self._rules = rules.judge, rules

    def take(self, item: Decoded, receipt: Receipt) -> list[Routed] | Skipped | Rejected:
        """Returns the item's facts in their stored form. No input can make it raise."""
        return stored(self.cut(item, receipt), receipt.clock)

    def cut(self, item: Decoded, receipt: Receipt) -> Cut:
        """Does the first half of `take`, for a caller that learns only later what time the cluster has reached."""
        if not isinstance(item, WatchEvent):
            return item
        try:
            if not (event := self._redacted(item)):
                return _NO_STATUS
            ruling = self._judge(event, min(event.time or receipt.received, receipt.received)) if self._judge else None
            return self._routed(event, receipt, ruling) or _NO_STATUS
        except (Rejected, ValueError, RecursionError) as error:
            return rejection(error)

    def _redacted(self, event: WatchEvent) -> WatchEvent | None:
        """Masks the event, because another producer may send whole objects. Returns None if nothing would read it.

        This comes before any text is cut, which could split a secret.
        """
        group_kind, rules = event.group_kind, self._rules
        if group_kind in rules.kinds or group_kind in rules.registry.plugins:
            return redacted_object(event)
        if group_kind in ABOUT_OTHERS:
            return redacted_object(event) if may_explain(event) else None
        return redacted_status(event, rules.registry.kind(group_kind).reads.annotations)

    def _routed(self, event: WatchEvent, receipt: Receipt, ruling: Verdict | None) -> list[Fact]:
        try:
            return self._route(event, receipt, ruling)
        except (msgspec.MsgspecError, UnicodeError):
            raise
        except (
            ArithmeticError,
            AssertionError,
            AttributeError,
            LookupError,
            NameError,
            TypeError,
            ValueError,
        ) as error:
            # This is a bug in reading a child. If it were raised, it would crash each worker that took over.
            raise Rejected(INTERNAL_ERROR, resolver_error(error).message) from None


def stored(cut: Cut, clock: Reading | None) -> list[Routed] | Skipped | Rejected:
    """Does the second half of `Intake.take`: adds the cluster's time to the facts, and encodes them."""
    try:
        return [to_store(fact, clock) for fact in cut] if isinstance(cut, list) else cut
    except (Rejected, ValueError, RecursionError) as error:
        return rejection(error)
