"""Resolvers that installed packages offer through an entry point."""

import hashlib
import sys
import traceback
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from statusflow.custom_rules.found import Found, Installed, Place, key_of
from statusflow.ingest.events import CLOUDPODS, GroupKind
from statusflow.kinds.resolver import Resolver
from statusflow.kinds.statusless import SECRET

GROUP = "statusflow.plugins"


@dataclass(frozen=True)
class Plugin:
    """What an entry point in the group `statusflow.plugins` names."""

    kinds: Sequence[GroupKind]
    """(group, kind) pairs. Each object of these kinds is a root."""
    resolver: Resolver[Any, Any]
    pod_label: str | None = None
    """A Pod with this label belongs to the root that its value names, as do the Pods that the root controls."""


def discover(found: Found) -> None:
    for entry in sorted(metadata.entry_points(group=GROUP), key=lambda entry: (entry.name, entry.value)):
        place = Place(f"plugin {entry.name} ({entry.value})")
        try:
            plugin = entry.load()
        except (Exception, SystemExit) as error:
            found.mistake(_place_of(error) or place, f"plugin {entry.name} cannot be loaded: {error!r}")
            continue
        try:
            _install(plugin, entry, place, found)
        except TypeError as error:
            found.mistake(place, str(error))


def _install(plugin: object, entry: metadata.EntryPoint, place: Place, found: Found) -> None:
    from statusflow.custom_rules.guard import guarded

    match plugin:
        case Plugin([_, *_], Resolver(name=str()), str() | None) if callable(plugin.resolver.read):
            kinds = tuple(sorted(set(map(_kind, plugin.kinds))))
        case _:
            raise TypeError("it must be a statusflow.plugin.Plugin, with a list of kinds and a Resolver")
    resolver = guarded(plugin.resolver)
    for other in found.plugins:
        if shared := set(kinds) & set(other.kinds):
            raise TypeError(f"{key_of(min(shared))} already belongs to {other.place}")
        if resolver.name == other.resolver.name:
            raise TypeError(f"its resolver has the same name as that of {other.place}")
    source = _source(entry)
    found.plugins.append(Installed(kinds, resolver, _digest(entry, source), source.decode(errors="replace"), place))
    if plugin.pod_label:
        found.pod_labels += [(plugin.pod_label, kind) for kind in kinds]


def _kind(pair: object) -> GroupKind:
    match pair:
        case [str(group), str(kind)] if (group, kind) == SECRET or group == CLOUDPODS:
            raise TypeError(f"{key_of((group, kind))} cannot have a rule")
        case [str(group), str(kind)] if kind and "/" not in group:
            return group, kind
    raise TypeError('write each kind as (group, kind), without a version: ("ray.io", "RayService")')


def _place_of(error: BaseException) -> Place | None:
    if isinstance(error, SyntaxError) and error.filename:
        return Place(error.filename, error.lineno)
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.name == "<module>"]
    return Place(frames[-1].filename, frames[-1].lineno) if frames else None


def _source(entry: metadata.EntryPoint) -> bytes:
    with suppress(OSError, AttributeError, KeyError, TypeError):  # it has no file of its own
        return Path(sys.modules[entry.module].__file__).read_bytes()  # type: ignore[arg-type]
    return b""


def _digest(entry: metadata.EntryPoint, source: bytes) -> str:
    """Identifies a plugin by its version and its module's source, since the source may change within one version."""
    return f"{entry.value} {entry.dist.version if entry.dist else ''} {hashlib.sha256(source).hexdigest()}"
