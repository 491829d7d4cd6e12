"""Writes the manual's list of reasons from the catalogue."""

from statusflow.diagnosis.catalogue import REASONS
from statusflow.model.reasons import Reason

PAGE = "reference/reasons.md"

_HEAD = """\
# Reasons

Each cause has a `code` from this list. Its `reason` is the cluster's own word where there is one, and otherwise the
code. `./dev docs` writes this page from the declarations in the source.

The list is in the [order of causes](diagnosis.md#the-order-of-causes), so a reason with a lower rank comes first.
**Whose** says who has to act, which is what [a report](history.md#whose-fault) counts by. **Error** marks the
reasons that waiting can never mend. One of those makes its root Degraded at once or
[after a minute](diagnosis.md#an-error-is-not-a-slow-start). Whether any other reason does depends on how often it comes
and how long it lasts.

| Code | Rank | Whose | Error | Meaning |
|---|---|---|---|---|
"""


def text() -> str:
    return _HEAD + "".join(map(_row, REASONS))


def _row(reason: Reason) -> str:
    words = ", ".join(f"`{word}`" for word in reason.words)
    meaning = f"{reason.meaning} The cluster may say {words}." if words else reason.meaning
    is_error = "" if reason.waiting_helps else "yes"
    return f"| `{reason.code}` | {reason.rank} | {reason.fault} | {is_error} | {meaning} |\n"
