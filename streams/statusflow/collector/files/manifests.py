"""Reads which objects a set of manifests declares. It accepts what `kubectl apply -f` accepts.

A manifest may hold Secrets. So only an object's kind, name, namespace and labels are read, and no error quotes its
text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from statusflow.collector.files import reading
from statusflow.errors import StatusflowError, UsageError
from statusflow.ingest.events import GroupKind, Rejected

_SUFFIXES = (".yaml", ".yml", ".json")


@dataclass(frozen=True)
class DeclaredObject:
    group_kind: GroupKind
    namespace: str
    """It is empty if the manifest leaves that to whoever applies it."""
    name: str
    """It is empty if the manifest leaves that to the API server, with `generateName`."""
    labels: dict[str, str]
    place: str
    """The file and the line at which its document starts."""


class _Metadata(msgspec.Struct):
    name: str | None = None
    namespace: str | None = None
    labels: dict[str, object] | None = None


class _Object(msgspec.Struct, rename="camel"):
    api_version: str = ""
    kind: str = ""
    metadata: _Metadata | None = None
    items: msgspec.Raw = msgspec.Raw()


def read(paths: Sequence[str], *, recursive: bool = False) -> list[DeclaredObject]:
    """Each path is a file, a folder, or `-` for standard input.

    A broken document is an error, and so is a path without objects: either would leave a part of a release unchecked.
    """
    declared: list[DeclaredObject] = []
    for path in dict.fromkeys(paths):
        found = [one for file in _files(path, recursive) for one in _in_file(file)]
        if problem := next((one for one in found if isinstance(one, str)), None):
            raise StatusflowError(problem)
        if not found:
            raise StatusflowError(f"{reading.name_of(path)} holds no objects")
        declared += (one for one in found if isinstance(one, DeclaredObject))
    return declared


def _files(path: str, recursive: bool) -> list[str]:
    if path != "-" and not (path and Path(path).exists()):
        raise UsageError(f"{path}: no such file or folder")
    if path == "-" or not Path(path).is_dir():
        return [path]
    if not (files := list(_in_folder(Path(path), recursive))):
        hint = "" if recursive else ". Add -R to read the folders in it too"
        raise StatusflowError(f"{path} holds no .yaml, .yml or .json file{hint}")
    return files


def _in_folder(folder: Path, recursive: bool) -> Iterator[str]:
    """Yields the manifests in a folder. `Path.rglob` is not used, because it silently skips unreadable folders."""
    try:
        entries = sorted(folder.iterdir())
    except OSError as error:
        raise StatusflowError(f"{folder}: {error.strerror}") from None
    for entry in entries:
        if not entry.is_dir():
            yield from [str(entry)] if entry.suffix in _SUFFIXES else ()
        elif recursive and not entry.is_symlink():
            yield from _in_folder(entry, recursive)


def _in_file(path: str) -> Iterator[DeclaredObject | str]:
    """Yields a problem as text. An exception would keep the document alive in the frames of its traceback."""
    for line, document in reading.json_documents(path):
        place = f"{reading.name_of(path)}:{line}"
        if isinstance(document, Rejected):
            yield f"{place}: {document.message}"
            continue
        try:
            yield from _in_document(document, place, _Object())
        except (ValueError, RecursionError) as error:  # msgspec names types and fields, and never a value
            yield f"{place}: not a Kubernetes object: {error}"


def _in_document(json: bytes | msgspec.Raw, place: str, implied: _Object) -> Iterator[DeclaredObject]:
    """`implied` has the type of the items of a list such as a DeploymentList, which need not repeat it."""
    if bytes(json).strip() in (b"null", b"{}"):
        return
    found = msgspec.json.decode(json, type=_Object)
    api_version, kind = found.api_version or implied.api_version, found.kind or implied.kind
    if kind.endswith("List") and found.items:
        for item in msgspec.json.decode(found.items, type=list[msgspec.Raw] | None) or ():
            yield from _in_document(item, place, _Object(api_version, kind.removesuffix("List")))
    elif api_version and kind:
        metadata = found.metadata or _Metadata()
        labels = {key: str(value) for key, value in (metadata.labels or {}).items()}
        group_kind = api_version.rpartition("/")[0], kind
        yield DeclaredObject(group_kind, metadata.namespace or "", metadata.name or "", labels, place)
    else:
        raise ValueError(f"it has no {'apiVersion' if kind else 'kind'}")
