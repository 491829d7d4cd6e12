"""Turns an exception in a rule into a cause.

The exception must not stop the partition, because every replay of the same input would raise it again.
"""

import logging

from statusflow.kinds.children.findings import Finding, Origin
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.texts import clip

RULE_ERROR = Reason(
    "RuleError",
    Rank.OWN_WORDS,
    Fault.INFRASTRUCTURE,
    "One of statusflow's own rules raised an exception, so the answer may be incomplete.",
    advice="Report this as a bug in statusflow, with the traceback from its log.",
)

log = logging.getLogger(__name__)
_logged: set[str] = set()


def as_finding(rule: str, error: Exception) -> Finding:
    """Returns the cause. Only a rule's first exception is logged, because a rule may fail for every event."""
    if rule not in _logged:
        _logged.add(rule)
        log.error("The rule %r raised an exception. It is skipped wherever it fails", rule, exc_info=error)
    return Finding(RULE_ERROR.code, clip(f"{type(error).__name__}: {error}"), origin=Origin("Rule", rule))
