"""An exception in a rule must not stop its partition, where each replay of the same fact would raise it again."""

import logging

from statusflow.kinds.children.findings import Finding, Origin
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.texts import clip

RULE_ERROR = Reason(
    "RuleError",
    Rank.OWN_WORDS,
    Fault.INFRASTRUCTURE,
    "One of statusflow's own rules raised an exception, so the answer may be incomplete.",
)

log = logging.getLogger(__name__)
_logged: set[str] = set()


def as_finding(rule: str, error: Exception) -> Finding:
    """Logs the first exception of each rule, because one rule may fail for every event."""
    if rule not in _logged:
        _logged.add(rule)
        log.error("The rule %r raised an exception, and is passed over wherever it does", rule, exc_info=error)
    return Finding(RULE_ERROR.code, clip(f"{type(error).__name__}: {error}"), origin=Origin("Rule", rule))
