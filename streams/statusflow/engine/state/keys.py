"""Builds and parses keys and addresses, which consist of percent-encoded segments joined by slashes."""

import re
from functools import lru_cache
from urllib.parse import quote, unquote

from statusflow.ingest.events import GroupKind
from statusflow.kinds.declaration import NAMESPACE, Kind, Sharding
from statusflow.kinds.registry import BUILT_IN
from statusflow.model.wire import Freshness, Resource

Address = str
"""How one object refers to another, in the form `shard:group/kind/namespace/name`. Namesakes share an address."""

MAX_NAME_LENGTH = 512

_is_plain = re.compile(r"[A-Za-z0-9_.~-]*").fullmatch
_ORDINARY = Kind(("", ""))
_EVERY_PARTITION = "/*"  # no segment can be this


def join(*segments: str) -> str:
    if _is_plain("".join(segments)):
        return "/".join(segments)
    return "/".join(quote(segment, safe="") for segment in segments)


def split(key: str) -> list[str]:
    segments = key.split("/")
    return [unquote(segment) for segment in segments] if "%" in key else segments


def address(cluster: str, group_kind: GroupKind, namespace: str, name: str, uid: str) -> Address:
    if start := _within(cluster, group_kind, namespace):
        return start + (name if _is_plain(name) else join(name))
    kind = BUILT_IN.get(group_kind, _ORDINARY)
    if kind.named_by_uid:
        namespace, name = "", uid
    if kind.sharding is Sharding.AS_NAMESPACE:
        shard = join(cluster, name)
    elif kind.sharding is Sharding.BY_GROUP:
        shard = join(cluster, "", group_kind[0])
    else:
        shard = join(cluster, "", *group_kind, name)
    return f"{shard}:{join(*group_kind, namespace, name)}"


@lru_cache(maxsize=4096)
def _within(cluster: str, group_kind: GroupKind, namespace: str) -> str | None:
    """Returns the prefix of a kind's addresses, or None if the kind is not sharded by namespace."""
    kind = BUILT_IN.get(group_kind, _ORDINARY)
    if kind.named_by_uid or kind.sharding is not Sharding.BY_NAMESPACE or not namespace:
        return None
    return f"{join(cluster, namespace)}:{join(*group_kind, namespace)}/"


@lru_cache(maxsize=8192)
def address_in_every_partition(cluster: str, group_kind: GroupKind, name: str) -> Address:
    return f"{shard_in_every_partition(cluster)}:{join(*group_kind, '', name)}"


def shard_in_every_partition(cluster: str) -> str:
    return join(cluster) + _EVERY_PARTITION


@lru_cache(maxsize=4096)
def address_of_namespace(cluster: str, name: str) -> Address:
    return address(cluster, NAMESPACE, "", name, "")


def shard_of(address: Address) -> str:
    return address.partition(":")[0]


def path_of(address: Address) -> list[str]:
    """Returns the group, kind, namespace and name."""
    return split(address.partition(":")[2])


def name_of(address: Address) -> str:
    name = address.rpartition("/")[2]
    return unquote(name) if "%" in name else name


def moved(address: Address, shard: str) -> Address:
    """Returns the address of the object's copy in another shard."""
    return f"{shard}:{address.partition(':')[2]}"


def is_in_every_partition(shard: str) -> bool:
    return shard.endswith(_EVERY_PARTITION)


def is_shared(address: Address) -> bool:
    """Returns whether this is the address of an object that is copied to every partition."""
    return is_in_every_partition(shard_of(address))


def object_key(cluster: str, group_kind: GroupKind, namespace: str, name: str, uid: str) -> str:
    """Returns the key in `changes` and `actions`. It uses the name, so the events of namesakes stay in order."""
    return join(cluster, *group_kind, namespace, uid if BUILT_IN.get(group_kind, _ORDINARY).renamable else name)


def subject(resource: Resource) -> str:
    group_kind = resource.group, resource.kind
    return object_key(resource.cluster, group_kind, resource.namespace, resource.name, resource.uid)


def record_key(resource: Resource) -> str:
    """Returns the key in `current`."""
    return f"{subject(resource)}/{join(resource.uid)}"


def freshness_key(word: Freshness) -> str:
    """Returns the key in `freshness`. Each unbroken watch has its own key, so the gaps survive compaction."""
    return "/workers" if word.cluster is None else join(word.cluster, str(word.watching_since or ""))


def root_of(record_key: str) -> tuple[Address, str] | None:
    """Returns the address and uid in a key of `current`, or None if the key has another form."""
    match split(record_key):
        case [cluster, group, kind, namespace, name, uid]:
            return address(cluster, (group, kind), namespace, name, uid), uid
    return None


def cluster_of(address: Address) -> str:
    name = address.partition("/")[0]
    return unquote(name) if "%" in name else name


def placement(address: Address) -> str:
    """Returns the text that is hashed to choose a root's partition of `current`. It must never change."""
    return f"{address.partition('/')[0]}/{address.partition(':')[2]}"
