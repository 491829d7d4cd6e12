"""The `kubectl` commands that tell more about a root than its record can."""

import shlex
from collections.abc import Iterator

from statusflow.diagnosis.catalogue import is_lost, reason_of
from statusflow.ingest.events import CLOUDPODS
from statusflow.kinds.registry import BUILT_IN
from statusflow.model import wire
from statusflow.model.health import QUIET, Health
from statusflow.model.reasons import NextStep
from statusflow.model.times import sortable
from statusflow.records.text.wording import is_itself

Command = list[str]


def commands(record: wire.Snapshot) -> list[str]:
    """Returns commands for the first cause, or else for the root itself, or else for its last crash.

    Each is safe to paste into a shell.
    """
    resource = record.resource
    if resource.group == CLOUDPODS or record.health == Health.DELETED:
        return []
    try:
        # Without --context, the command would silently ask whichever cluster is current.
        context = [] if resource.cluster == "default" else ["--context", _word(resource.cluster)]
        return [shlex.join(["kubectl", *context, *command]) for command in _for_root(record)]
    except _NoName:
        return []


def why_command(resource: wire.Resource, *, direct: bool = False) -> str:
    """Returns the `statusflow why` command for a root.

    Its target starts with the kind, so a name cannot pass for a flag.
    """
    kind = resource.kind.lower() + (f".{resource.group}" if _is_kind_ambiguous(resource) else "")
    target = "/".join(filter(None, (kind, resource.namespace, resource.name)))
    flag, source = ("--context", ["--direct"]) if direct else ("--cluster", [])
    try:
        cluster = [] if resource.cluster == "default" else [f"{flag}={_word(resource.cluster)}"]
        return shlex.join(["statusflow", "why", _word(target), *source, *cluster])
    except _NoName:
        return "statusflow get"


def _is_kind_ambiguous(resource: wire.Resource) -> bool:
    """Tells whether another API group has a kind of this name. Volcano has a Job too, and Knative has a Service."""
    return "." in resource.group and any(kind == resource.kind and group != resource.group for group, kind in BUILT_IN)


class _NoName(Exception):
    """No real object has such a name, so no command is offered."""


def _word(name: str) -> str:
    """Returns the name, or raises `_NoName` if kubectl could take it for a flag or a shell could act on it."""
    if not name or name.startswith("-") or "\\" in name or not name.isprintable():
        raise _NoName
    return name


def _for_root(record: wire.Snapshot) -> Iterator[Command]:
    resource = record.resource
    if record.causes:
        yield from _for_cause(record, record.causes[0])
    elif record.health not in QUIET:
        yield _describe(record, resource.kind, resource.name)
    elif record.health == Health.HEALTHY and (crashes := _crashes(record)) and not crashes[-1].gone:
        yield from _for_cause(record, crashes[-1])


def _crashes(record: wire.Snapshot) -> list[wire.Cause]:
    """Returns the crashes since the last edit of the spec, which has replaced the Pods that crashed before it.

    The root of an incident has no history, so only its recent crash is known.
    """
    edited = sortable(record.last_change.time) if record.last_change else ""
    history = record.history if isinstance(record, wire.Record) else []
    told = [entry.cause for entry in history if entry.crash and entry.cause and sortable(entry.time) >= edited]
    recent = record.recent_crash
    return [*told, recent] if recent and sortable(recent.time or "") >= edited else told


def _for_cause(record: wire.Snapshot, cause: wire.Cause) -> Iterator[Command]:
    """A child that is gone has no log and cannot be described, but its root's Events may still tell of it."""
    step, resource = reason_of(cause).next_step, record.resource
    if is_lost(cause) and cause.node:
        yield ["describe", "node", _word(cause.node)]
        return
    if cause.log and resource.namespace:
        container = ["-c", _word(cause.container)] if cause.container else ["--all-containers"]
        previous = ["--previous"] if cause.log == "previous" else []
        yield ["logs", *_namespace(record), _word(cause.name), *container, *previous]
    yield _describe(record, resource.kind, resource.name) if cause.gone else _describe(record, cause.kind, cause.name)
    if step is NextStep.NODE and cause.node:
        yield ["describe", "node", _word(cause.node)]
    if step is NextStep.SUBJECT and cause.subject:
        yield _describe(record, cause.subject.kind, cause.subject.name)


def _describe(record: wire.Snapshot, kind: str, name: str) -> Command:
    resource, typed = record.resource, _word(kind.lower())
    if is_itself(record, wire.Owner(kind=kind, name=name)):
        group = f".{_word(resource.group)}" if "." in resource.group else ""
        return ["describe", *_namespace(record), typed + group, _word(name)]
    if not resource.namespace:
        # The child of a cluster-wide root is in a namespace that the record does not name.
        return ["get", typed, "-A", "--field-selector", f"metadata.name={_word(name)}", "-o", "yaml"]
    return ["describe", *_namespace(record), typed, _word(name)]


def _namespace(record: wire.Snapshot) -> Command:
    namespace = record.resource.namespace
    return ["-n", _word(namespace)] if namespace else []
