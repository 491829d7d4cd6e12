"""Trims an event before it leaves its cluster. Only fields that are read are kept, and credentials are masked.

Secrets can appear anywhere in an object, so this module lists what is sent instead of what is removed. A built-in kind
declares its fields in `reads`. A kind that is judged by convention keeps the fields that the conventions look at. A
kind with a user's rule also keeps the fields that the rule needs.
"""

import re
from functools import cache, partial
from typing import Any, NamedTuple

import msgspec

from statusflow.diagnosis.registry import fields_of
from statusflow.engine.route import root_fields
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.encode import encode
from statusflow.ingest.events import Metadata, WatchEvent
from statusflow.ingest.explains_only import EXPLAINS_ONLY
from statusflow.ingest.fields.lenient import decode_any
from statusflow.ingest.fields.projection import Cut, cut_for, merged
from statusflow.ingest.fields.rule_fields import needed_by
from statusflow.ingest.masking.redaction import redacted
from statusflow.kinds import muting, spec_values, template_digests
from statusflow.kinds.children.events import ABOUT_OTHERS, EVENTS, EventFields
from statusflow.kinds.children.evidence import EVIDENCE, EvidenceFields
from statusflow.kinds.declaration import Kind, Reads
from statusflow.kinds.kubernetes import generic
from statusflow.model.texts import clip

Json = dict[str, Any]

_VERSION = re.compile(rb'"resourceVersion":"\d+"')


class _Cuts(NamedTuple):
    """What is kept of the objects of one kind."""

    spec: Cut
    status: Cut
    whole: Cut | None
    annotations: tuple[str, ...]


class _Sent(msgspec.Struct, gc=False):
    object: msgspec.Raw
    epoch: str = ""


_sent = msgspec.json.Decoder(_Sent).decode


def trimmed(event: WatchEvent, rules: Rules) -> bytes:
    """Returns the event as one line of JSON."""
    return encode(event, partial(_object, rules=rules))


def content_of(line: bytes) -> int:
    """Hashes a trimmed event's epoch and its object, except the resourceVersion. The hash is valid in one process."""
    sent = _sent(line)
    return hash((sent.epoch, _VERSION.sub(b"", sent.object, count=1)))


def _object(event: WatchEvent, rules: Rules) -> Json:
    kind, text = rules.registry.kind(event.group_kind), rules.text_for(event.group_kind)
    cuts = _cuts_for(kind.reads, fields_of(event.group_kind))
    if text or cuts.whole or event.group_kind in ABOUT_OTHERS:
        whole = decode_any(event.raw)
    else:
        # The metadata is decoded already, without its `managedFields`, which are often half of the object.
        whole = {"spec": decode_any(event.spec), "status": decode_any(event.status)}
    kept = _declared(whole, event, kind, cuts)
    if text:
        kept = merged(kept, needed_by(text, whole))
    if isinstance(spec := whole.get("spec"), dict) and spec and not kept.get("spec"):
        kept["spec"] = {min(spec): None}  # an empty spec would say that the sender left it out
    if event.group_kind in EVENTS and _is_about_a_secret(whole):
        kept = {name: value for name, value in kept.items() if name not in ("message", "note")}
        kept["metadata"].pop("annotations", None)
    kept = redacted(kept)
    if event.group_kind in EVENTS:
        # The core API sets no limit, and a webhook's refusal may be very long.
        kept |= {name: clip(kept[name]) for name in ("message", "note") if isinstance(kept.get(name), str)}
    return {"apiVersion": event.api_version, "kind": event.group_kind[1], **kept}


def _declared(whole: Json, event: WatchEvent, kind: Kind, cuts: _Cuts) -> Json:
    annotations = event.metadata.annotations
    read = {name: annotations[name] for name in cuts.annotations if name in annotations} if annotations else {}
    metadata: Metadata = msgspec.structs.replace(
        event.metadata, annotations=read, generate_name=event.metadata.own_prefix
    )
    # An object may have been trimmed before, as in a recording.
    if metadata.digests is None and whole.get("spec") and root_fields.has_edits(kind):
        metadata.digests = template_digests.digests_in(whole["spec"])
    kept = {"metadata": msgspec.to_builtins(metadata)}
    if event.group_kind in EVENTS:
        return kept | (cut_for(EventFields)(whole) or {})
    if event.group_kind == EVIDENCE:
        return kept | (cut_for(EvidenceFields)(whole) or {})

    spec, status = whole.get("spec"), whole.get("status")
    kept_spec, kept_status = merged(cuts.spec(spec), spec_values.cut(spec)), cuts.status(status)
    if not kind.resolver:
        kept_spec = merged(kept_spec, generic.cut_spec(spec))
        kept_status = merged(generic.cut_status(status), kept_status)
    if cuts.whole:
        kept = merged(kept, cuts.whole(whole))
    return kept | {name: part for name, part in (("spec", kept_spec), ("status", kept_status)) if part is not None}


@cache
def _cuts_for(of_kind: Reads, of_rules: Reads) -> _Cuts:
    reads = of_kind | of_rules
    whole = cut_for(*reads.whole) if reads.whole else None
    annotations = (*reads.annotations, EXPLAINS_ONLY, *muting.ANNOTATIONS)
    return _Cuts(cut_for(*reads.spec), cut_for(*reads.status, root_fields.Status), whole, annotations)


def _is_about_a_secret(event: Json) -> bool:
    """Returns whether the Event is about a Secret, which its text may quote.

    Such an Event gets this far only if a user's rule judges Events.
    """
    subjects = (event.get(name) for name in ("involvedObject", "regarding", "related"))
    return any(isinstance(subject, dict) and subject.get("kind") == "Secret" for subject in subjects)
