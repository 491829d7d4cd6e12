"""The rules in a YAML file: Lua in Argo CD's ConfigMap, CEL in Flux's `healthCheckExprs`, and signatures."""

import difflib
import re

import msgspec
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from statusflow.custom_rules import addresses, signatures
from statusflow.custom_rules.found import BadSource, Form, Found, Rule, key_of
from statusflow.custom_rules.nodes import BadYaml, Node, Source
from statusflow.ingest.events import group_of

_EXPRESSIONS = "healthCheckExprs"
_CUSTOMIZATIONS = "resource.customizations"
_HEALTH_KEY = "resource.customizations.health."
_CONDITIONS = ("suspended", "succeeded", "inProgress", "failed", "current")
_TEXTS = ("reason", "message")
_WHERE_CEL_RUNS = (
    "It is not built for every Python and system: see docs/start/install.md. "
    "Try `pip install cel-expr-python`, use the image, or write the rule in Lua"
)


class CelEntry(BaseModel):
    """One item of `healthCheckExprs`: Flux's five fields, then ours."""

    model_config = ConfigDict(extra="forbid", alias_generator=to_camel)

    api_version: str = Field(pattern=r"^([\w.*-]+/[\w*]+|v\d\w*)$", description="group/version, such as ray.io/v1")
    kind: str = Field("", pattern=r"^[\w*-]*$", description="a kind's name, such as RayJob")
    """Empty for every kind of the group."""
    in_progress: str = ""
    failed: str = ""
    current: str = ""

    suspended: str = ""
    succeeded: str = ""
    reason: str = ""
    message: str = ""
    pod_label: str = Field("", pattern=r"^([a-z0-9.-]+/)?[\w.-]+$", description="the key of a label")
    ignore_generation: bool = Field(False, description="true or false")


_FIELDS = {to_camel(name): field for name, field in CelEntry.model_fields.items()}


def read(file: str, text: str, found: Found) -> bool:
    """Adds the file's rules to `found`. Returns False if nothing in the file is meant as a rule."""
    before, is_signatures = _counts(found), False
    try:
        for document in Source(file, text).documents():
            items = document.fields().get("items")
            for each in items.items() if items else [document]:
                _read_document(each, found)
                if "metadata" not in each.fields():  # a manifest's fields are its own
                    is_signatures |= signatures.read(each, found)
    except BadYaml as bad:
        found.mistakes.append(bad.remark)
    return is_signatures or _counts(found) != before


def _counts(found: Found) -> tuple[int, ...]:
    return len(found.rules), len(found.pod_labels), len(found.mistakes)


def _read_document(document: Node, found: Found) -> None:
    fields = document.fields()
    if "data" in fields:
        _read_config_map(fields["data"].fields(), found)
    for scope in (fields, fields["spec"].fields() if "spec" in fields else {}):
        for name, value in scope.items():
            if name == _EXPRESSIONS and not value.is_list:
                found.mistake(value.place, f"`{name}` must be a list")
            elif name == _EXPRESSIONS:
                _read_entries(value.items(), found)
            elif name.lower().startswith("healthcheckexp"):
                found.mistake(value.place, f"no such field: `{name}`. Did you mean `{_EXPRESSIONS}`?")
    bare = document.items() or [document]
    if any(_is_meant_as_entry(set(entry.fields()), listed=document.is_list) for entry in bare):
        _read_entries(bare, found)


def _is_meant_as_entry(names: set[str], *, listed: bool) -> bool:
    """Tells whether a mapping with these keys is meant as a CEL rule, even if one of them is misspelt.

    A manifest is not, and has `metadata`. A reference to an object is not either, and has a `name`.
    """
    telling = (*_CONDITIONS, "podLabel")
    if names.intersection(telling):
        return True
    if not names & {"apiVersion", "kind"} or names & {"metadata", "name"}:
        return False
    if listed and "apiVersion" in names:
        return True
    return any(difflib.get_close_matches(name.lower(), (*telling, *_TEXTS), 1, 0.75) for name in names)


def _read_config_map(data: dict[str, Node], found: Found) -> None:
    for name, value in data.items():
        if name.startswith(_HEALTH_KEY):
            parts = name.removeprefix(_HEALTH_KEY).split("_")
            if len(parts) > 2 or not all(parts):
                found.mistake(value.place, f"write the key as {_HEALTH_KEY}<group>_<Kind>")
            else:
                key = "*/*" if parts == ["all"] else "/".join(parts)
                _read_lua(key, Form.CONFIG_MAP_KEY_WILDCARD if _is_glob(key) else Form.CONFIG_MAP_KEY, value, found)
        elif name == _CUSTOMIZATIONS:
            for document in Source(value.source.file, value.text(), value).documents():
                for key, customization in document.fields().items():
                    if script := customization.fields().get("health.lua"):
                        form = Form.CONFIG_MAP_YAML_WILDCARD if _is_glob(key) else Form.CONFIG_MAP_YAML
                        _read_lua(key, form, script, found)


def _is_glob(key: str) -> bool:
    return bool(re.search(r"[*?\[{]", key))


def _read_lua(key: str, form: Form, script: Node, found: Found) -> None:
    from statusflow.custom_rules import lua

    if not (source := script.text().encode()):
        return  # Argo CD ignores an empty script too
    try:
        lua.check(source)
    except BadSource as bad:
        found.mistake(script.place_in_text(bad.line), bad.text)
    else:
        found.rules.append(Rule(key, form, source, script.place))


def _read_entries(entries: list[Node], found: Found) -> None:
    for node in entries:
        try:
            if entry := _validated(node, found):
                _read_entry(entry, node, found)
        except BadYaml as bad:
            found.mistakes.append(bad.remark)


def _validated(node: Node, found: Found) -> CelEntry | None:
    if not node.is_mapping:
        raise BadYaml(node.place, "a rule must be a mapping with `apiVersion`, `kind` and `current`")
    fields = node.fields()
    try:
        return CelEntry.model_validate({name: each.text() if name in _FIELDS else "" for name, each in fields.items()})
    except ValidationError as error:
        for problem in error.errors():
            name = str(problem["loc"][0])
            if name not in fields:
                found.mistake(node.place, f"the rule has no `{name}`")
            elif name in _FIELDS:
                found.mistake(fields[name].place, f"`{name}` must be {_FIELDS[name].description}")
            else:
                close = difflib.get_close_matches(name, _FIELDS, 1)
                hint = f"Did you mean `{close[0]}`?" if close else f"There are {', '.join(_FIELDS)}"
                found.mistake(fields[name].place, f"no such field: `{name}`. {hint}")
        return None


def _read_entry(entry: CelEntry, node: Node, found: Found) -> None:
    kind, fields = (group_of(entry.api_version), entry.kind or "*"), node.fields()
    key, values = key_of(kind), entry.model_dump(by_alias=True)
    sources = {name: values[name].strip() for name in (*_CONDITIONS, *_TEXTS) if values[name].strip()}

    if entry.pod_label and _is_glob(key):
        found.mistake(fields["podLabel"].place, "`podLabel` needs one kind, not a wildcard")
    elif entry.pod_label:
        found.pod_labels.append((entry.pod_label, kind))
        if not sources:
            addresses.check(key, Form.CEL, node.place, found)
            return  # the entry only assigns Pods to a kind that another rule judges
    if not sources.keys() & {"current", "succeeded"}:
        found.mistake(node.place, "the rule has no `current`")
    try:
        from statusflow.custom_rules import cel
    except ImportError as error:
        found.mistake(node.place, f"CEL needs the package cel-expr-python ({error}). {_WHERE_CEL_RUNS}")
        return
    for name in sources:
        try:
            cel.check(values[name], gives_text=name in _TEXTS)
        except BadSource as bad:
            found.mistake(fields[name].place_in_text(bad.line), f"`{name}`: {bad.text}")
    script = msgspec.json.encode(cel.Definition(sources, entry.ignore_generation))
    found.rules.append(Rule(key, Form.CEL_WILDCARD if _is_glob(key) else Form.CEL, script, node.place))
