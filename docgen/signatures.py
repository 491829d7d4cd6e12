"""Writes the manual's list of signatures."""

import textwrap

from statusflow.ingest.logs.signatures import Signature, built_in

PAGE = "reference/signatures.md"

_HEAD = """\
# Signatures

This page lists the errors that statusflow recognises in the log of a failed container. A signature names such an error,
says whose fault it is, and gives a hint. When a cause says `Its log shows CudaOutOfMemory`, look the name up here. You
can also [add your own](../guides/add-a-signature.md).

statusflow compares the patterns only with [the error that ended the program](rules.md#which-error-is-matched). It tries
the signatures in the order of this page, and uses the first that matches. In a pattern, `*` stands for any text, and
case does not matter.

`./dev docs` generates this page from `streams/statusflow/ingest/logs/signatures.yaml`. That file also has an example of
each error, and says where its wording comes from.
"""


def text() -> str:
    return "\n".join([_HEAD, *map(_section, built_in())])


def _section(signature: Signature) -> str:
    facts = f"Fault: {signature.fault}."
    if signature.blames_node:
        facts += " The cause blames the Node's hardware or driver."
    if signature.follows_peer:
        facts += " This process only lost or waited for another, so it does not count as the first to fail."
    patterns = "\n".join(f"- `{pattern}`" for pattern in signature.patterns)
    return f"## {signature.name}\n\n{textwrap.fill(signature.hint, 120)}\n\n{patterns}\n\n*{facts}*\n"
