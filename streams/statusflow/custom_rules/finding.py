"""Finds the rules in the files and folders that the user names, and detects the form of each."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from statusflow._util.decoding import NOT_TEXT, text_of
from statusflow.custom_rules import addresses
from statusflow.custom_rules.found import BadSource, Form, Found, Place, Remark, Rule, key_of
from statusflow.errors import UsageError
from statusflow.ingest.events import CLOUDPODS
from statusflow.kinds.statusless import SECRET

MAX_FILE_BYTES = 8 * 2**20

_SCRIPT = "health.lua"
_NOT_RULES = ("actions", "testdata")
_FORMS = (
    "expected Flux's healthCheckExprs, an argocd-cm ConfigMap with health checks, <group>/<Kind>/health.lua, "
    "or a list of signatures"
)


def read(paths: Sequence[str], found: Found) -> None:
    for path in map(Path, paths):
        try:
            if not path.exists():
                raise UsageError(f"{path}: no such file or folder of rules")
            _read_path(path, found)
        except OSError as error:
            found.mistake(Place(str(error.filename or path)), error.strerror or "cannot be read")
    found.rules = list(_distinct(found))
    if found.signatures:
        from statusflow.custom_rules import signatures

        signatures.check_examples(found)


def _read_path(path: Path, found: Found) -> None:
    if not path.is_dir():
        if not _read_file(path, None, found):
            found.mistake(Place(str(path)), f"holds no rule: {_FORMS}")
        return
    files = list(_walk(path, frozenset()))
    skipped = [file for file in files if not _read_file(file, path, found)]
    if not files:
        # This is allowed, because a ConfigMap for rules may be mounted before it has any.
        found.notes.append(Remark(Place(str(path)), "holds no .yaml, .yml or .lua file"))
    elif skipped == files:
        found.mistake(Place(str(path)), f"holds no rule: {_FORMS}")
    else:
        found.notes += [Remark(Place(str(file)), "skipped: it holds no rule") for file in skipped]


def _walk(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    """Follows links and skips hidden names, since a mounted ConfigMap links each name to a hidden copy."""
    if (real := folder.resolve()) in above:
        return
    entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    # The other files beside a script are its tests.
    beside_script = any(entry.name == _SCRIPT for entry in entries)
    for entry in entries:
        if entry.is_dir():
            if entry.name not in _NOT_RULES:
                yield from (f for f in _walk(entry, above | {real}) if not beside_script or f.name == _SCRIPT)
        elif entry.name == _SCRIPT or (entry.suffix in (".yaml", ".yml", ".lua") and not beside_script):
            yield entry


def _read_file(file: Path, folder: Path | None, found: Found) -> bool:
    """Adds the file's rules to `found`. Returns False if the file is not meant as a rule."""
    if file.suffix == ".lua" and file.name != _SCRIPT:
        return False
    with file.open("rb") as stream:
        content = stream.read(MAX_FILE_BYTES + 1)
    if len(content) > MAX_FILE_BYTES:
        found.mistake(Place(str(file)), f"is larger than {MAX_FILE_BYTES >> 20} MiB")
        return True
    try:
        # Lua takes any bytes, such as a comment in Latin-1.
        text = text_of(content, "surrogateescape" if file.name == _SCRIPT else "strict")
    except UnicodeDecodeError as error:
        found.mistake(Place(str(file), content.count(b"\n", 0, error.start) + 1), NOT_TEXT)
        return True
    if file.name == _SCRIPT:
        _read_script(file, _key_of_script(file, folder), text.encode(errors="surrogateescape"), found)
        return True
    from statusflow.custom_rules import documents

    return documents.read(str(file), text, found)


def _key_of_script(file: Path, folder: Path | None) -> str:
    """Takes the group and the kind from the last two folders of the script's path.

    A kind of the core group has no folder for its group, and lies directly in the folder of rules.
    """
    kind = Path(os.path.abspath(file)).parent
    at_top = file.parent.parent == folder != file.parent
    above = kind.parent.name
    if above == addresses.ARGO_FOLDER or (at_top and not addresses.is_group_folder(above, kind.name)):
        return kind.name
    return f"{above}/{kind.name}"


def _read_script(file: Path, key: str, source: bytes, found: Found) -> None:
    from statusflow.custom_rules import lua

    try:
        lua.check(source)
    except BadSource as bad:
        found.mistake(Place(str(file), bad.line), bad.text)
    else:
        found.rules.append(Rule(key, Form.FOLDER_WILDCARD if "_" in key else Form.FOLDER, source, Place(str(file))))


def _distinct(found: Found) -> Iterator[Rule]:
    """Flux users repeat a rule in each Kustomization. Only a repeat that differs is a mistake."""
    seen: dict[tuple[str, Form], Rule] = {}
    for rule in found.rules:
        first = seen.setdefault((rule.key, rule.form), rule)
        if rule.key == key_of(SECRET):
            found.notes.append(Remark(rule.place, "skipped: a Secret is never judged"))
        elif rule.key.startswith(f"{CLOUDPODS}/"):
            found.mistake(rule.place, "a Cloudpods row is not a Kubernetes object, and cannot have a rule")
        elif first is rule:
            addresses.check(rule.key, rule.form, rule.place, found)
            yield rule
        elif first.script != rule.script:
            found.mistake(rule.place, f"{rule.key} already has a different rule, at {first.place}")
