"""Turns the findings of the rules, and the causes that a resolver gives itself, into the causes of a record."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain

import msgspec

from statusflow.diagnosis.catalogue import reason_of
from statusflow.diagnosis.merge import Assessment
from statusflow.diagnosis.rule import MAX_CAUSES
from statusflow.engine.state.child_index import BlamedPod, ChildIndex
from statusflow.engine.state.graph import Graph
from statusflow.ingest.logs.summary import LogSummary
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.declaration import POD, Kind
from statusflow.model.times import format_time
from statusflow.model.wire import Cause, encode_json

MAX_UNLISTED = 500
MAX_UNLISTED_BYTES = 32 * 1024

Unlisted = dict[str, dict[str, str]]

_NO_ERROR = LogSummary()


def published(finding: Finding, graph: Graph) -> Cause:
    """Converts a finding into the cause that a record shows."""
    origin, error = finding.origin, finding.error or _NO_ERROR
    row = graph.get(origin.address, origin.uid)
    is_gone = bool(origin.address) and (not row or row.fact.version.deleted or graph.is_replaced(row))
    # The log of a terminating Pod disappears before anyone can read it, so the Pod counts as gone already.
    is_gone = is_gone or bool(
        finding.log and row and any(getattr(link.facts, "leaving", False) for link in row.fact.links)
    )
    return Cause(
        origin.kind,
        origin.name,
        finding.word or finding.code,
        finding.message,
        finding.container,
        origin.node or None,
        format_time(finding.time) if finding.time else None,
        finding.exit_code,
        finding.code,
        finding.subject,
        origin.revision or None,
        None if is_gone else finding.log,
        is_gone,
        signature=error.signature or None,
        exception=error.exception or None,
        fault=error.fault or None,
        hint=finding.hint or None,
    )


def listed(found: Assessment, own: tuple[Cause, ...], kind: Kind, graph: Graph) -> tuple[tuple[Cause, ...], int]:
    """Returns the causes that the record lists, and the total number of causes."""
    below = tuple(published(finding, graph) for finding in found.causes)
    own = tuple(cause if cause.code else msgspec.structs.replace(cause, code=reason_of(cause).code) for cause in own)
    return (below + own if kind.own_causes_last else own + below)[:MAX_CAUSES], found.causes_total + len(own)


def unlisted(found: Assessment, listed: Sequence[Cause], children: ChildIndex) -> Unlisted | None:
    """Returns the record's `unlisted_causes`. If they exceed the limits, the rarest causes are dropped last."""
    spans = sorted((children.blamed(span, MAX_UNLISTED + MAX_CAUSES) for span in found.blamed), key=len)
    known = [(one.code, one.origin.name, one.origin.node) for one in found.all_findings if one.origin.kind == POD[1]]
    named = {cause.name for cause in listed if cause.kind == POD[1]}
    pods = [pod for pod in dict.fromkeys(chain(known, *spans)) if pod[1] not in named][:MAX_UNLISTED]
    while (size := len(encode_json(by_code := _by_code(pods)))) > MAX_UNLISTED_BYTES:
        del pods[len(pods) * MAX_UNLISTED_BYTES // size :]
    return by_code or None


def _by_code(pods: Sequence[BlamedPod]) -> Unlisted:
    by_code: defaultdict[str, dict[str, str]] = defaultdict(dict)
    for code, name, node in pods:
        by_code[code][name] = node
    return dict(by_code)
