"""Turns one watch event into a fact for the object's own shard, and a copy for each other shard that needs one."""

import fnmatch
import hashlib
import re
import traceback
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import PurePath

import msgspec

from statusflow.diagnosis.registry import READ_FOR_OTHERS, parts_of, parts_to_read, used_by
from statusflow.engine.policy import Policy
from statusflow.engine.route import root_fields
from statusflow.engine.route.clocks import Reading
from statusflow.engine.route.ownership import Owner, Ownerships
from statusflow.engine.state import formats, keys
from statusflow.engine.state.facts import Fact, Link, RootFacts
from statusflow.engine.state.keys import MAX_NAME_LENGTH, Address
from statusflow.engine.state.versions import Version, number_of
from statusflow.ingest.events import GroupKind, Rejected, WatchEvent
from statusflow.ingest.explains_only import explains_only
from statusflow.kinds import kubernetes, muting
from statusflow.kinds.children.controllers import ControllerFacts
from statusflow.kinds.children.events import ABOUT_OTHERS, read_event
from statusflow.kinds.children.facts import ChildFacts, PartFacts
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_states import Lingering
from statusflow.kinds.declaration import EVENT
from statusflow.kinds.registry import AnyResolver, Registry
from statusflow.kinds.resolver import Verdict
from statusflow.kinds.statusless import NEVER_JUDGED, has_no_status
from statusflow.model import wire
from statusflow.model.health import Health
from statusflow.model.texts import MAX_TEXT_BYTES, clip
from statusflow.model.times import format_time, parse_time
from statusflow.release import VERSION

MAX_FACT_BYTES = 256 * 1024
MAX_LABELS = 64
MAX_WARNING_BYTES = 1024

Routed = tuple[str, bytes]
"""A shard, and a fact for it in its stored form."""


class Receipt(msgspec.Struct, frozen=True, gc=False):
    """Where and when an event was received."""

    cluster: str
    """The cluster to use if the event names none."""
    received: float
    origin: int = 0
    offset: int = 0
    clock: Reading | None = None
    """The time that the event's cluster has reached, including this event."""


def origin_of(topic: str, partition: int) -> int:
    """Returns a number that identifies an input partition in stored versions."""
    return zlib.crc32(f"{topic}/{partition}".encode())


def resolver_error(error: BaseException) -> Verdict:
    """Returns the verdict for a resolver that raised. It omits the exception's text, which may quote the object."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__} at {PurePath(frame.filename).name}:{frame.lineno}"
    return Verdict("Unknown", Health.UNKNOWN, "ResolverError", message)


def check_identity(event: WatchEvent) -> None:
    metadata = event.metadata
    if not (metadata.name and metadata.uid):
        missing = "uid" if metadata.name else "name"
        raise Rejected("MissingField", f"the object has no `metadata.{missing}`: send it as the API server returns it")
    group, kind = event.group_kind
    if max(len(metadata.name), len(metadata.namespace), len(metadata.uid), len(group), len(kind)) > MAX_NAME_LENGTH:
        raise Rejected("InvalidField", f"a name, namespace, uid or kind is longer than {MAX_NAME_LENGTH} characters")


def _identified(event: WatchEvent) -> WatchEvent:
    """Fills in a missing name or uid. The objects that people write to test a rule often lack them."""
    metadata = event.metadata
    if metadata.name and metadata.uid:
        return event
    name = metadata.name or "unnamed"
    derived = hashlib.blake2b(keys.join(*event.group_kind, metadata.namespace, name).encode(), digest_size=8)
    uid = metadata.uid or f"by-name-{derived.hexdigest()}"
    return msgspec.structs.replace(event, metadata=msgspec.structs.replace(metadata, name=name, uid=uid))


class Router:
    def __init__(self, policy: Policy, registry: Registry) -> None:
        self._registry = registry
        self._ownerships = Ownerships(registry)
        self._is_kept_label = re.compile("|".join(map(fnmatch.translate, policy.labels)) or "(?!)").match
        self._proxies = frozenset(policy.proxies)
        self._stamp = zlib.crc32(repr((VERSION, registry.fingerprint, policy.labels, policy.proxies)).encode())

    def route(self, event: WatchEvent, receipt: Receipt, ruling: Verdict | None = None) -> list[Fact]:
        """Returns the event's facts. There are none if its kind has no status. Raises only `Rejected`.

        `ruling` is the verdict of a user's script, which needs the whole object and so has run already.
        """
        ruled = ruling is not None or event.group_kind in self._registry.plugins
        if ruled and event.group_kind not in NEVER_JUDGED:
            facts = self._object_facts(_identified(event), receipt, ruling, ruled=True)
        elif has_no_status(event.group_kind):
            facts = self._part_facts(event, receipt)
        else:
            facts = self._object_facts(event, receipt, ruling, ruled=False)
        if event.group_kind in ABOUT_OTHERS and (warning := self._warning(event, receipt)):
            facts.append(warning)
        return facts

    def _part_facts(self, event: WatchEvent, receipt: Receipt) -> list[Fact]:
        """Returns the facts of an object without a status. It has some only if a rule reads something in it."""
        if not (parts_of(event.group_kind) and event.metadata.name and event.metadata.uid):
            return []
        facts = self._object_facts(event, receipt, None, ruled=False)
        return facts if event.deleted or any(link.facts and link.facts.parts for link in facts[0].links) else []

    def _object_facts(self, event: WatchEvent, receipt: Receipt, ruling: Verdict | None, *, ruled: bool) -> list[Fact]:
        check_identity(event)
        metadata, cluster = event.metadata, event.cluster or receipt.cluster
        kind = self._registry.kind(event.group_kind)
        address = keys.address(cluster, event.group_kind, metadata.namespace, metadata.name, metadata.uid)
        fact = Fact(address, metadata.uid, parse_time(metadata.creation_timestamp), self._version(event, receipt))
        fact.is_conventional = not (ruled or kind.resolver)
        ownership = self._ownerships.of(event, cluster, ruled)
        links, told = self._links(event, ownership.owners)
        activity = kind.activity(event) if kind.activity else None
        if activity and ruled:
            activity = msgspec.structs.replace(activity, idle=False)  # the user's rule has read that status too
        if ownership.resolver and not explains_only(metadata):
            fact.root = self._root(event, cluster, fact.created, ownership.resolver, ruling)
            root_fields.fill(fact.root, event, kind, activity)
            if fact.root.digests:
                # The stamp lets the same version apply again once its sender adds digests, or changes their key.
                fact.version.stamp ^= zlib.crc32(fact.root.digests)
            if ruled:
                # A sender without the rule left out its fields. The same version must apply again once it has them.
                fact.version.stamp ^= zlib.crc32(fact.root.packed)

        own_facts: ChildFacts | None = None
        if fact.root and kind.own_facts:
            own_facts = self._read(kind.own_facts, event)
        elif activity and activity.lacks_pods is not None:
            own_facts = _with_parts(
                ControllerFacts(lacks_pods=activity.lacks_pods, created_pods=activity.created_pods), event
            )
        elif event.group_kind in READ_FOR_OTHERS and not kind.is_shared:
            own_facts = self._read(PartFacts, event)
        if own_facts:
            links[address] = Link(address, metadata.uid, own_facts)
        if used := used_by(event, kind, own_facts or told):
            fact.uses = self._uses(used, cluster, metadata.namespace)

        facts = [fact]
        if kind.is_shared:
            shared = keys.address_in_every_partition(cluster, event.group_kind, metadata.name)
            facts.append(_copy(fact, shared, [Link(shared, metadata.uid, self._read(PartFacts, event))]))
        fact.links = tuple(links.values())
        return facts + _copies_for_owners(fact) if ownership.reaches_other_shards else facts

    def _is_held_up(self, pod: PodFacts, lingering: Lingering) -> bool:
        """Returns whether only proxies still run, or a container has failed so that the Pod can no longer succeed."""
        has_failed = any(one.exit_code and one.container not in lingering.running for one in pod.causes)
        return has_failed or self._proxies.issuperset(lingering.running)

    def _warning(self, event: WatchEvent, receipt: Receipt) -> Fact | None:
        """Returns the fact for an Event. Events that say the same about one object become versions of one row."""
        if not (found := read_event(event)):
            return None
        (subject, warning), cluster = found, event.cluster or receipt.cluster
        namespace = subject.namespace or event.metadata.namespace
        names = (*subject.group_kind, subject.name, subject.uid, warning.reason, warning.container or "")
        if not namespace or max(map(len, (namespace, *names))) > MAX_NAME_LENGTH:
            return None
        name = hashlib.blake2b(keys.join(*names, warning.variant).encode(), digest_size=12).hexdigest()
        target = keys.address(cluster, subject.group_kind, namespace, subject.name, subject.uid)
        return Fact(
            keys.address(cluster, EVENT, namespace, name, name),
            name,
            warning.last,
            self._version(event, receipt),
            links=(Link(target, subject.uid),),
            warning=msgspec.structs.replace(warning, message=clip(warning.message, MAX_WARNING_BYTES)),
        )

    def _read(self, type: type[ChildFacts], event: WatchEvent) -> ChildFacts:
        facts = _with_parts(type.read(event), event)
        if isinstance(facts, PodFacts) and facts.lingering and not self._is_held_up(facts, facts.lingering):
            facts.lingering = None  # its real work is still running
        return facts

    def _version(self, event: WatchEvent, receipt: Receipt) -> Version:
        number, received = number_of(event.metadata.resource_version), receipt.received
        time = received if event.time is None or event.time > received else event.time
        stamp = self._stamp ^ explains_only(event.metadata)
        return Version(number, event.deleted, time, received, receipt.origin, receipt.offset, stamp, event.epoch)

    def _links(self, event: WatchEvent, owners: Iterable[Owner]) -> tuple[dict[Address, Link], ChildFacts | None]:
        """Returns the links by their targets, and the facts of the first link that has any."""
        links: dict[Address, Link] = {}
        read: dict[type[ChildFacts] | None, ChildFacts] = {}
        first = None
        for owner in owners:
            if owner.facts and owner.facts not in read:
                facts = read[owner.facts] = self._read(owner.facts, event)
                first = first or facts
            links[owner.target] = Link(owner.target, owner.uid, read.get(owner.facts), owner.role)
        return links, first

    def _uses(self, used: Iterable[tuple[GroupKind, str]], cluster: str, namespace: str) -> tuple[Address, ...]:
        found: dict[Address, None] = {}
        for group_kind, name in used:
            if not 0 < len(name) <= MAX_NAME_LENGTH:
                continue
            if self._registry.kind(group_kind).is_shared:
                found[keys.address_in_every_partition(cluster, group_kind, name)] = None
            else:
                found[keys.address(cluster, group_kind, namespace, name, name)] = None
        return tuple(found)

    def _root(
        self, event: WatchEvent, cluster: str, created: float | None, resolver: AnyResolver, ruling: Verdict | None
    ) -> RootFacts:
        try:
            name, packed = (
                (kubernetes.RESOLVER if ruling else resolver).name,
                formats.pack_clipped(ruling or resolver.read(event)),
            )
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            raise  # the input's fault, not the resolver's
        except Exception as error:
            name, packed = kubernetes.RESOLVER.name, formats.pack(resolver_error(error))

        metadata, owner = event.metadata, event.metadata.controller
        labels = sorted(label for label in metadata.labels.items() if self._is_kept_label(label[0]))
        resource = wire.Resource(
            cluster=cluster,
            group=event.group_kind[0],
            kind=event.group_kind[1],
            namespace=metadata.namespace,
            name=metadata.name,
            uid=metadata.uid,
            created=None if created is None else format_time(created),
            owner=wire.Owner(kind=owner.kind[:MAX_NAME_LENGTH], name=owner.name[:MAX_NAME_LENGTH]) if owner else None,
            labels={key[:MAX_NAME_LENGTH]: value[:MAX_NAME_LENGTH] for key, value in labels[:MAX_LABELS]},
            generate_name=metadata.own_prefix[:MAX_NAME_LENGTH] or None,
            muting=muting.read(metadata.annotations),
        )
        return RootFacts(resource, name, packed)


def _with_parts(facts: ChildFacts, event: WatchEvent) -> ChildFacts:
    for part in parts_to_read(event.group_kind, facts):
        if (value := part.read(event)) is not None:
            facts.parts = {**(facts.parts or {}), part.stored_name(value): formats.pack_clipped(value)}
    return facts


def _copies_for_owners(fact: Fact) -> list[Fact]:
    """Takes the links that lead to other shards out of the fact, and returns a copy of it for each of those shards."""
    by_shard: defaultdict[str, list[Link]] = defaultdict(list)
    for link in fact.links:
        by_shard[keys.shard_of(link.target)].append(link)
    fact.links, copies = tuple(by_shard.pop(keys.shard_of(fact.address), ())), []
    for shard, links in by_shard.items():
        if telling := [link for link in links if link.facts]:
            fact.copies += (shard,)
            copies.append(_copy(fact, keys.moved(fact.address, shard), telling, filter(keys.is_shared, fact.uses)))
    return copies


def _copy(fact: Fact, address: Address, links: list[Link], uses: Iterable[Address] = ()) -> Fact:
    return Fact(address, fact.uid, fact.created, fact.version, links=tuple(links), uses=tuple(uses))


def to_store(fact: Fact, clock: Reading | None) -> Routed:
    """Adds its cluster's time to the fact, and encodes it. Raises `Rejected` if the fact is too large."""
    if clock:
        fact.clock, fact.holds_timers = clock.time, clock.holds_timers
    stored = formats.encode_fact(fact)
    if len(stored) > MAX_TEXT_BYTES:
        for link in fact.links:
            link.facts = link.facts and formats.clipped(link.facts)
        stored = formats.encode_fact(fact)
    if len(stored) > MAX_FACT_BYTES:
        raise Rejected("TooLarge", f"the fields that statusflow reads take more than {MAX_FACT_BYTES >> 10} KiB")
    return keys.shard_of(fact.address), stored
