"""Writes the manual's list of signatures."""

from statusflow.ingest.logs.signatures import Signature, built_in

PAGE = "reference/signatures.md"

_HEAD = """\
# Signatures

A signature names a known error in the log of a failed container, says whose fault it is, and gives a hint.
`./dev docs` writes this page from `streams/statusflow/ingest/logs/signatures.yaml`, which also has an example of
each error and where its wording comes from. You can [add your own](rules.md#signatures-for-logs).

The first signature that matches the [root error](rules.md#which-error-is-matched) wins. In a pattern, `*` stands for
any text. **Node** marks a fault of the Node's hardware or driver. **Peer** marks a process that only lost or waited for
another, and so did not fail first.

| Name | Whose | Hint | Patterns |
|---|---|---|---|
"""


def text() -> str:
    return _HEAD + "".join(map(_row, built_in()))


def _row(signature: Signature) -> str:
    mark = ", **Node**" if signature.blames_node else ", **Peer**" if signature.follows_peer else ""
    patterns = "<br>".join(f"`{pattern}`" for pattern in signature.patterns)
    return f"| `{signature.name}` | {signature.fault}{mark} | {signature.hint} | {patterns} |\n"
