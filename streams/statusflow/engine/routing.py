"""The first stage: one watch event in, a fact for each row that it concerns out."""

import fnmatch
import hashlib
import re
import traceback
import zlib
from pathlib import PurePath

import msgspec

from statusflow.engine import formats, keys
from statusflow.engine.facts import Child, Fact, Owner, Resource, Revision, Root, ServerFact
from statusflow.engine.policy import Policy
from statusflow.envelopes.cloudpods import columns
from statusflow.envelopes.events import Rejected, WatchEvent
from statusflow.model.health import Health
from statusflow.model.times import format_time, parse_time
from statusflow.release import VERSION
from statusflow.resolvers import core, ownership
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.catalog import POD, AnyChildFacts, Catalog
from statusflow.resolvers.llm import cloudpods

MAX_FACT_BYTES = 256 * 1024
MAX_NAME_LENGTH = 512
MAX_LABELS = 64

Routed = tuple[str, bytes]
"""A row's key, and a fact in its stored form."""


class Receipt(msgspec.Struct, frozen=True, gc=False):
    """How an event came in."""

    cluster: str
    """For an event that names none."""
    received: float
    origin: int = 0
    offset: int = 0


def resolver_error(error: BaseException) -> Verdict:
    """Names the exception and its place, but not its text, which may quote the object."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__} at {PurePath(frame.filename).name}:{frame.lineno}"
    return Verdict("Unknown", Health.UNKNOWN, "ResolverError", message)


def check_identity(event: WatchEvent) -> None:
    metadata = event.metadata
    if not (metadata.name and metadata.uid):
        missing = "uid" if metadata.name else "name"
        raise Rejected("MissingField", f"the object has no `metadata.{missing}`: send it as the API server returns it")
    if max(map(len, (metadata.name, metadata.namespace, metadata.uid, *event.group_kind))) > MAX_NAME_LENGTH:
        raise Rejected("InvalidField", f"a name, namespace, uid or kind is longer than {MAX_NAME_LENGTH} characters")


def _identified(event: WatchEvent) -> WatchEvent:
    """The objects that people write to test a rule often have no uid, and some no name."""
    metadata = event.metadata
    if metadata.name and metadata.uid:
        return event
    name = metadata.name or "unnamed"
    derived = hashlib.blake2b(keys.join(*event.group_kind, metadata.namespace, name).encode(), digest_size=8)
    uid = metadata.uid or f"by-name-{derived.hexdigest()}"
    return msgspec.structs.replace(event, metadata=msgspec.structs.replace(metadata, name=name, uid=uid))


class Router:
    def __init__(self, policy: Policy, catalog: Catalog) -> None:
        self._catalog = catalog
        self._is_kept_label = re.compile("|".join(map(fnmatch.translate, policy.labels)) or "(?!)").match
        self._stamp = zlib.crc32(repr((VERSION, catalog.fingerprint, policy.labels)).encode())

    def route(self, event: WatchEvent, receipt: Receipt, ruling: Verdict | None = None) -> list[Routed]:
        """The event's facts; none if it concerns no row. Raises only `Rejected`.

        `ruling` is the verdict of a user's script, which needs the whole object and so has run already.
        """
        ruled = ruling is not None or event.group_kind in self._catalog.plugins
        if ruled and event.group_kind != ownership.SECRET:
            event = _identified(event)
        elif ownership.has_no_status(event.group_kind):
            return []
        check_identity(event)

        metadata, cluster = event.metadata, event.cluster or receipt.cluster
        time = receipt.received if event.time is None else min(event.time, receipt.received)
        created = parse_time(metadata.creation_timestamp)
        revision = Revision(
            _integer(metadata.resource_version),
            event.deleted,
            receipt.received,
            receipt.origin,
            receipt.offset,
            self._stamp,
        )

        def child(facts: AnyChildFacts, root_uid: str) -> Child:
            # Cloudpods' names need not be unique, and its rows have no namesakes.
            name = metadata.uid if event.cloudpods else metadata.name
            return Child(
                event.group_kind[1], metadata.namespace, name, metadata.uid, created, root_uid, revision, facts
            )

        facts: list[tuple[str, Fact]] = []
        if event.cloudpods:
            row = columns(event.raw)
            server = {"LLM": row.cmp_id, "Server": row.id, "Container": row.guest_id}[event.group_kind[1]]
            key = _server_key(cluster, server)
            if event.group_kind == cloudpods.LLM:
                root = self._root(event, cluster, created, revision, ruling)
                linked = ServerFact(time, root, None, server)
                facts.append((key, linked) if server else (root.resource.row_key(), Fact(time, root)))
            elif server:
                facts.append((key, ServerFact(time, None, child(cloudpods.row_facts(row), ""), server)))
            else:
                raise Rejected("MissingField", "the Cloudpods container has no `guest_id`")
        else:
            if ruled or ownership.is_root(event):
                root = self._root(event, cluster, created, revision, ruling)
                itself = child(ownership.own_pod_facts(event), metadata.uid) if event.group_kind == POD else None
                facts.append((root.resource.row_key(), Fact(time, root, itself)))
            for parent, found in ownership.parents(event, self._catalog):
                key = keys.row_key(cluster, parent.group_kind, parent.namespace, parent.name, parent.uid)
                facts.append((key, Fact(time, None, child(found, parent.uid))))
        return [_stored(key, fact) for key, fact in facts]

    def _root(
        self, event: WatchEvent, cluster: str, created: float | None, revision: Revision, ruling: Verdict | None
    ) -> Root:
        resolver = core.RESOLVER if ruling else self._catalog.resolver_for(event)
        try:
            name, facts = resolver.name, formats.pack_clipped(ruling or resolver.read(event))
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise  # the input's fault, not the resolver's
        except Exception as error:
            name, facts = core.RESOLVER.name, formats.pack(resolver_error(error))

        metadata, controller = event.metadata, event.metadata.controller
        labels = sorted(label for label in metadata.labels.items() if self._is_kept_label(label[0]))
        resource = Resource(
            cluster,
            *event.group_kind,
            metadata.namespace,
            metadata.name,
            metadata.uid,
            None if created is None else format_time(created),
            Owner(controller.kind, controller.name) if controller else None,
            {key[:MAX_NAME_LENGTH]: value[:MAX_NAME_LENGTH] for key, value in labels[:MAX_LABELS]},
        )
        return Root(resource, created, revision, name, facts)


def _server_key(cluster: str, server_id: str) -> str:
    # The segment of the namespace is not empty, so no Kubernetes object of a like name can share the row.
    return keys.join(cluster, *cloudpods.SERVER, "_", server_id)


def _integer(version: str | int) -> int | None:
    if isinstance(version, str):
        return int(version) if version.isascii() and version.isdigit() and len(version) < 19 else None
    return version if 0 <= version < 10**18 else None


def _stored(key: str, fact: Fact) -> Routed:
    stored = formats.encode_fact(fact)
    if len(stored) + len(key) > MAX_FACT_BYTES:
        raise Rejected("TooLarge", f"the fields that statusflow reads take more than {MAX_FACT_BYTES >> 10} KiB")
    return key, stored
