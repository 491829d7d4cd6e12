"""Finds the record that answers a question, which may be about a root, a part, a Pod or a Node."""

from collections.abc import Sequence
from dataclasses import replace

from statusflow.cli.answers import explanation, mentions, queue
from statusflow.cli.answers.blocks import BLANK_LINE, Answer, JsonLines, Paragraph
from statusflow.cli.reading import RootReader
from statusflow.errors import StatusflowError, UsageError
from statusflow.kinds.declaration import NODE, POD
from statusflow.kinds.names import names_kind
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.wire import encode_json
from statusflow.records.entries import Entry
from statusflow.records.selection import RootSelection
from statusflow.records.text import next_steps, wording


def answer(
    reader: RootReader, asked: str, namespace: str | None, cluster: str | None, *, as_json: bool = False
) -> Answer:
    selection = RootSelection.parse(asked, None, namespace, cluster)
    if "/" not in asked:
        selection = replace(selection, kind=None, name=asked)
    if not selection.name or ("/" in asked and not selection.kind):
        raise UsageError(f"name the workload as KIND/NAME, such as deployment/web, not {asked}")
    selection.refuse_patterns()

    try:
        yield from _explain(reader, asked, reader.with_full_kind(selection), as_json)
    except StatusflowError:
        yield from reader.age(cluster)  # which may be why nothing was found
        raise
    yield from reader.age(cluster, even_if_fresh=reader.at is not None and not as_json)


def _explain(reader: RootReader, asked: str, selection: RootSelection, as_json: bool) -> Answer:
    roots = reader.roots(selection, next_name=selection.name or "")
    if not selection.kind:
        # A Deployment's Service and autoscaler tend to have its name.
        roots = [root for root in roots if not root.minor] or roots
    if not roots:
        yield from _explain_child(reader, asked, selection, as_json)
        return
    records = [root.record() for root in roots]
    record = _the_one(asked, records)
    if as_json:
        yield JsonLines([encode_json(roots[records.index(record)].lossless().fields)])
    else:
        yield from _explain_root(reader, record)


def _the_one(asked: str, records: Sequence[wire.Record]) -> wire.Record:
    candidates = [record for record in records if record.health is not Health.DELETED] or list(records)
    resources = [record.resource for record in candidates]
    places = sorted({(each.kind, wording.name_of(each, cluster=True), each.group) for each in resources})
    if len(places) > 1:
        listed = ", ".join(f"{kind} {name} ({group or 'core'})" for kind, name, group in places[:10])
        form = "KIND.GROUP/NAME" if "/" in asked else "KIND/NAME"
        raise UsageError(f"{asked} is ambiguous: {listed}. Add --namespace or --cluster, or write {form}")
    return max(candidates, key=lambda record: record.first_seen)


def _explain_root(reader: RootReader, record: wire.Record) -> Answer:
    resource, top = record.resource, None
    if part_of := resource.part_of:
        found = reader.roots(RootSelection(None, resource.namespace, part_of.uid, resource.cluster))
        top = found[0].snapshot() if found else None
    yield from explanation.of_root(record, reader.now, top)
    yield from queue.of_root(reader, record)
    if (resource.group, resource.kind) == NODE:
        roots = reader.roots_naming(resource.name, RootSelection(None, None, None, resource.cluster))
        yield from explanation.of_workloads(mentions.of_node(roots, resource.name), reader.now)
    yield from explanation.of_past(record)
    yield from explanation.of_next_steps(record, top, direct=reader.settings.direct)


def _explain_child(reader: RootReader, asked: str, selection: RootSelection, as_json: bool) -> Answer:
    """Explains an object that has no record of its own, from the records that name it."""
    kind, name, direct = selection.kind, selection.name or "", reader.settings.direct
    anywhere = replace(selection, kind=None, name=None)
    roots = reader.roots_naming(name, anywhere)
    if not as_json and (not kind or names_kind(kind, *NODE)) and (there := mentions.of_node(roots, name)):
        yield Paragraph(f"Node {name} has no record: it is not watched or not selected, or is long gone.")
        yield from explanation.of_workloads(there, reader.now)
        return
    if not (found := mentions.of_child(roots, kind, name)):
        raise _not_found(reader, asked, selection, reader.roots(anywhere))

    record = _the_one(asked, [mention.record for mention in found])
    if as_json:
        # A program that asked for one object's record must not be handed another's.
        command = next_steps.why_command(record.resource, direct=direct)
        raise StatusflowError(f"no root {asked}. It is found under: {command}")
    mention = next(mention for mention in found if mention.record is record)
    yield Paragraph(f"{mention.child.kind} {name} {_role(mention)} {wording.title_of(record.resource)}.")
    yield BLANK_LINE
    yield from explanation.of_root(record, reader.now)
    yield from explanation.of_past(record)
    yield from explanation.of_next_steps(record)


def _role(mention: mentions.AnyMention) -> str:
    causes = mention.record.causes
    if mention.past:
        return "was a cause in the past of"
    if not isinstance(mention.child, wire.Cause):
        return "belongs to"
    if mention.child not in causes:
        node = f" on Node {mention.child.node}" if mention.child.node else ""
        return f"has the cause {mention.child.reason}{node}, which is not among the first {len(causes)} of"
    return "is the first cause of" if mention.child == causes[0] else "is a cause, but not the first, of"


def _not_found(reader: RootReader, asked: str, selection: RootSelection, roots: Sequence[Entry]) -> StatusflowError:
    kind, direct = selection.kind, reader.settings.direct
    if (not kind or names_kind(kind, *POD)) and (owner := mentions.by_prefix(roots, selection.name or "")):
        resource = owner.snapshot().resource
        guess = f"By its name it belongs to {wording.title_of(resource)}, which is {owner.health}"
        command = next_steps.why_command(resource, direct=direct)
        return StatusflowError(f"no root {asked}, and no record blames it. {guess}: {command}")
    if not kind:
        return UsageError(f"nothing is named {asked}. Name the workload as KIND/NAME, such as deployment/web")
    if reader.at is not None:
        return StatusflowError(f"no root {asked} at that time. Check the name, or choose another time with --at")
    get = "statusflow get --direct" if direct else "statusflow get"
    if names_kind(kind, *NODE):
        return StatusflowError(f"no root {asked}. `{get} node` lists the Nodes")
    return StatusflowError(f"no root {asked}. `{get}` lists what there is. A Pod is reported under its controller")
