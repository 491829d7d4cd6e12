"""The rules, plugins, signatures and mistakes that were found in the user's files and packages."""

from dataclasses import dataclass, field
from enum import IntEnum

from statusflow.ingest.events import GroupKind
from statusflow.ingest.logs.signature import Signature
from statusflow.kinds.registry import AnyResolver


def key_of(group_kind: GroupKind) -> str:
    """Names a kind as Argo CD does: `group/Kind`, or `Kind` in the core group."""
    return "/".join(filter(None, group_kind))


class Form(IntEnum):
    """Where several rules match a kind, the lowest wins. Among the Lua forms the order is Argo CD's."""

    CEL = 0
    CONFIG_MAP_KEY = 1
    CONFIG_MAP_YAML = 2
    CEL_WILDCARD = 3
    CONFIG_MAP_KEY_WILDCARD = 4
    CONFIG_MAP_YAML_WILDCARD = 5
    FOLDER = 6
    FOLDER_WILDCARD = 7

    @property
    def language(self) -> str:
        return "CEL" if self.name.startswith("CEL") else "Lua"

    @property
    def is_wildcard(self) -> bool:
        return self.name.endswith("WILDCARD")


@dataclass(frozen=True)
class Place:
    file: str
    line: int | None = None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


@dataclass(frozen=True)
class Remark:
    place: Place
    text: str

    def __str__(self) -> str:
        return f"{self.place}: {self.text}"


@dataclass(frozen=True, eq=False)
class Rule:
    key: str
    """A kind as `key_of` writes it, or a pattern of such."""
    form: Form
    script: bytes
    """Lua source, or the CEL expressions as JSON."""
    place: Place


@dataclass(frozen=True)
class Installed:
    """A plugin, with its resolver behind the guard."""

    kinds: tuple[GroupKind, ...]
    resolver: AnyResolver
    digest: str
    source: str
    """The source code of the entry point's module."""
    place: Place


@dataclass(frozen=True)
class OwnSignature:
    signature: Signature
    place: Place
    example_places: tuple[Place, ...]


@dataclass
class Found:
    rules: list[Rule] = field(default_factory=list)
    plugins: list[Installed] = field(default_factory=list)
    pod_labels: list[tuple[str, GroupKind]] = field(default_factory=list)
    signatures: list[OwnSignature] = field(default_factory=list)
    """In the order in which they are tried."""
    mistakes: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    """Remarks on things that are allowed, but that the user may not have intended."""

    def mistake(self, place: Place, text: str) -> None:
        self.mistakes.append(Remark(place, text))


class BadSource(Exception):
    """A script or an expression that does not compile. `line` counts from 1 within it."""

    def __init__(self, line: int, text: str) -> None:
        super().__init__(text)
        self.line = line
        self.text = text
