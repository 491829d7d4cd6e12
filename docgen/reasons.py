"""Writes the manual's list of reasons from the catalogue."""

import textwrap

from statusflow.diagnosis.catalogue import REASONS
from statusflow.model.reasons import NextStep, Reason

PAGE = "reference/reasons.md"

_HEAD = """\
# Reasons

This page says what each kind of cause means, and what to do about it. Look a cause up by its `code`, which `-o json`
shows. Text output shows the cause's `reason` instead. That is Kubernetes' own name for the problem if it has one, such
as `FailedMount`, and one such name can stand for several codes.

`statusflow why` gives more specific help for one failure. Its `Hint` says what statusflow found out, and its `Next`
lines are the `kubectl` commands that show the log and describe the object that failed.

Each entry also has these facts:

- **Fault** says who has to act. It is `workload` for the workload's owner, `infrastructure` for the platform team, and
  `choice` if someone intended the state. A [signature](signatures.md) in the log overrides it.
  [Reports](history.md#whose-fault) count by it.
- **Rank** sets the [order of causes](diagnosis.md#the-order-of-causes). A lower rank comes first.
- **Waiting does not help** marks an [error](diagnosis.md#an-error-is-not-a-slow-start), which makes the workload
  Degraded within a minute or two. For the other reasons, the health depends on how often the problem occurs and how
  long it lasts.

`./dev docs` generates this page from the declarations in the source.
"""


def text() -> str:
    return "\n".join([_HEAD, *map(_section, sorted(REASONS, key=lambda reason: reason.code.lower()))])


def _section(reason: Reason) -> str:
    meaning = reason.meaning
    if reason.words:
        meaning += f" Kubernetes may call this {' or '.join(f'`{word}`' for word in reason.words)}."
    facts = f"Fault: {reason.fault}. Rank: {reason.rank}." + ("" if reason.waiting_helps else " Waiting does not help.")
    paragraphs = (f"## {reason.code}", meaning, f"**Next step:** {reason.advice}{_command(reason)}", f"*{facts}*")
    return "\n\n".join(textwrap.fill(one, 120, break_on_hyphens=False) for one in paragraphs) + "\n"


def _command(reason: Reason) -> str:
    """Mentions the command that `why` adds for this reason in particular."""
    if reason.is_loss_of_node or reason.next_step is NextStep.NODE:
        return " `why` gives the command that describes the Node."
    if reason.next_step is NextStep.SUBJECT:
        return " `why` gives the command that describes the object in the message."
    return ""
