"""Evidence is what the collector looks up about one object, because it is too large or too private to watch.

It enters the input as an object of its own kind, so it is ordered, recorded and replayed like any event. The latest
evidence of one topic about one object or container replaces the one before, and lasts as long as that object.
"""

import hashlib
from enum import StrEnum
from typing import TypeVar

import msgspec

from statusflow.ingest.envelopes.decode import decode
from statusflow.ingest.events import WatchEvent, group_of
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.ingest.logs.summary import LogSummary
from statusflow.model.texts import clip

EVIDENCE = ("statusflow.io", "Evidence")
_MAX_TEXT_BYTES = 512

F = TypeVar("F", bound=msgspec.Struct)


class Topic(StrEnum):
    EXIT = "Exit"
    """About a container. `log` summarizes the run that ended at `time` with `exit_code`."""
    OUTPUT = "Output"
    """About a Pod that logs regularly. While the Pod is silent, `time` is the time of its last line."""
    VOLUMES = "Volumes"
    """About a claim. `message` says how the closest volume differs."""
    STORAGE_QUOTA = "StorageQuota"
    """About a Pod whose claim does not exist: `message` says what the ResourceQuota `name` has left."""
    QUEUE = "Queue"
    """About a Kueue Workload: `message` gives its place, and says what holds the quota."""


class About(Fields):
    """The object that an Event or a piece of evidence is about."""

    api_version: str = ""
    kind: str = ""
    namespace: str = ""
    name: str = ""
    uid: str = ""
    field_path: str = ""

    @property
    def group_kind(self) -> tuple[str, str]:
        return group_of(self.api_version), self.kind


class Evidence(Fields):
    """Evidence is sent and stored by field name. Evidence that has only a topic withdraws the previous evidence."""

    topic: str = ""
    container: str = ""
    time: str = ""
    message: str = ""
    """Whole sentences in statusflow's own words."""
    name: str = ""
    exit_code: Int = 0
    log: LogSummary | None = None
    longest_pause: Int = 0
    """For `Output`, the longest gap between two lines before the current silence, in seconds."""

    def clipped(self) -> "Evidence":
        """Anyone may write to the input, so each text is cut to a size that a record can hold."""
        return _clipped(msgspec.structs.replace(self, log=self.log and _clipped(self.log)))


def _clipped(fields: F) -> F:
    texts = {name: value for name, value in msgspec.structs.asdict(fields).items() if isinstance(value, str)}
    return msgspec.structs.replace(fields, **{name: clip(text, _MAX_TEXT_BYTES) for name, text in texts.items()})


class EvidenceFields(Fields):
    about: About | None = None
    evidence: Evidence | None = None


read_evidence = Reader(EvidenceFields)


def as_event(about: About, evidence: Evidence) -> WatchEvent:
    identity = "/".join((about.kind, about.namespace, about.name, about.uid, evidence.topic, evidence.container))
    name = hashlib.blake2b(identity.encode(), digest_size=12).hexdigest()
    whole = {
        "apiVersion": f"{EVIDENCE[0]}/v1",
        "kind": EVIDENCE[1],
        "metadata": {"namespace": about.namespace, "name": name, "uid": name},
        "about": about,
        "evidence": evidence,
    }
    (event,) = decode(msgspec.json.encode({"type": "MODIFIED", "object": whole}))
    assert isinstance(event, WatchEvent)
    return event
