"""Notes on a Pod's failure which of the Pod's ConfigMaps and Secrets was the last to change before it.

The rule reads only their metadata, in which the API server records when each writer last changed the data. It follows
the references only for a Pod that may be failing, so a change that breaks nothing costs nothing. It ignores failures
that configuration cannot cause, such as a failed pull. It also ignores a change of labels or annotations, unless the
writer of the data made that change.
"""

from collections.abc import Iterable
from functools import lru_cache

import msgspec
from msgspec import structs

from statusflow.diagnosis.inputs import Join, Part, Reference, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import early_kills, probe_protocols
from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Reader
from statusflow.kinds.children.findings import ChangedObject, Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.declaration import CONFIG_MAP, POD, Reads
from statusflow.kinds.statusless import SECRET
from statusflow.model.reasons import Fault, Rank
from statusflow.model.times import parse_time

_MAX_NAMES = 32
# Every Pod mounts this ConfigMap to verify the API server's certificate.
_ROOT_CA = "kube-root-ca.crt"


class _Written(Fields):
    data: Fields | None = msgspec.field(default=None, name="f:data")
    binary_data: Fields | None = msgspec.field(default=None, name="f:binaryData")


class _Write(Fields):
    time: str = ""
    fields: _Written | None = msgspec.field(default=None, name="fieldsV1")


class _Metadata(Fields):
    managed_fields: list[_Write] = []


class _Object(Fields):
    metadata: _Metadata = msgspec.field(default_factory=_Metadata)


class _Named(Fields):
    name: str = ""
    secret_name: str = ""


class _Source(Fields):
    """A volume, a part of a projected volume, an item of `envFrom` or a variable's `valueFrom`."""

    config_map: _Named | None = None
    config_map_ref: _Named | None = None
    config_map_key_ref: _Named | None = None
    secret: _Named | None = None
    secret_ref: _Named | None = None
    secret_key_ref: _Named | None = None


class _Projected(Fields):
    sources: list[_Source] = []


class _Volume(_Source):
    projected: _Projected | None = None


class _Variable(Fields):
    value_from: _Source | None = None


class _Container(Fields):
    env: list[_Variable] = []
    env_from: list[_Source] = []


class _PodSpec(Fields):
    volumes: list[_Volume] = []
    containers: list[_Container] = []
    init_containers: list[_Container] = []


class Changed(msgspec.Struct, frozen=True):
    time: float


_object, _pod_spec = Reader(_Object), Reader(_PodSpec)


def _read(event: WatchEvent) -> Changed | None:
    """Returns when the data last changed, or None if it has not changed since the object was created."""
    writes = _object(event.raw).metadata.managed_fields
    of_data = (one for one in writes if one.fields is None or one.fields.data or one.fields.binary_data)
    time = max((parse_time(one.time) or 0 for one in of_data), default=0)
    created = parse_time(event.metadata.creation_timestamp) or 0
    return Changed(time) if time > created + 1 and not event.deleted else None


@lru_cache(maxsize=16)  # both references call this, for each event of a starting Pod
def _names_in(encoded: bytes) -> tuple[list[str], list[str]]:
    """Returns the names of the ConfigMaps and the names of the Secrets that a Pod's spec uses."""
    spec = _pod_spec(encoded)
    sources: list[_Source] = []
    for volume in spec.volumes:
        sources += volume.projected.sources if volume.projected else [volume]
    for container in spec.containers + spec.init_containers:
        sources += [*container.env_from, *(one.value_from for one in container.env if one.value_from)]
    return (
        _names(one.config_map or one.config_map_ref or one.config_map_key_ref for one in sources),
        _names(one.secret or one.secret_ref or one.secret_key_ref for one in sources),
    )


def _config_maps(event: WatchEvent) -> list[str]:
    return _names_in(bytes(event.spec))[0]


def _secrets(event: WatchEvent) -> list[str]:
    return _names_in(bytes(event.spec))[1]


def _names(named: Iterable[_Named | None]) -> list[str]:
    names = dict.fromkeys(one.name or one.secret_name for one in named if one and one.name != _ROOT_CA)
    return list(names)[:_MAX_NAMES]


def _may_be_failing(pod: PodFacts) -> object:
    return pod.crash or (pod.node and pod.causes) or (pod.unready and pod.unready.running and not pod.leaving)


CHANGED = Part("changed data", [CONFIG_MAP, SECRET], Changed, _read, Reads(whole=[_Object]))
POD_TO_CONFIG_MAPS = Reference(POD, CONFIG_MAP, _config_maps, Reads(spec=[_PodSpec]), only_for=_may_be_failing)
POD_TO_SECRETS = Reference(POD, SECRET, _secrets, Reads(spec=[_PodSpec]), only_for=_may_be_failing)


def _join(pod: PodFacts, related: Related) -> None:
    used = (*related.follow(POD_TO_CONFIG_MAPS), *related.follow(POD_TO_SECRETS))
    if changes := [ChangedObject(one.kind[1], one.name, part.time) for one in used if (part := CHANGED.of(one.facts))]:
        pod.amend(lambda finding: _after_change(finding, changes))


def _after_change(finding: Finding, changes: list[ChangedObject]) -> Finding:
    if finding.reason.fault is not Fault.WORKLOAD or finding.rank is Rank.IMAGE:
        return finding
    before = (change for change in changes if finding.time is None or change.time <= finding.time)
    return structs.replace(finding, changed=max(before, key=lambda change: change.time, default=None))


RULE: Rule[None] = Rule(
    "config changes",
    reads=[CHANGED],
    follows=[POD_TO_CONFIG_MAPS, POD_TO_SECRETS],
    joins=[Join(PodFacts, _join)],
    after=[early_kills.RULE, probe_protocols.RULE],
)
