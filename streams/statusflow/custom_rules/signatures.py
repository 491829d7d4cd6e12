"""The user's signatures: the list `signatures` of a YAML file."""

import difflib
import re

from statusflow.custom_rules.found import Found, OwnSignature, Remark
from statusflow.custom_rules.nodes import BadYaml, Node
from statusflow.ingest.logs.signatures import Signature, built_in, summarize
from statusflow.model.reasons import Fault

MAX_NAME_LENGTH = 63
MAX_TEXT_LENGTH = 300
MIN_PATTERN_LENGTH = 4

_LIST = "signatures"
_REQUIRED = ("name", "fault", "hint", "patterns", "examples")
_FIELDS = (*_REQUIRED, "blamesNode", "followsPeer", "source")
_FAULTS = (Fault.WORKLOAD.value, Fault.INFRASTRUCTURE.value)
_NAME = re.compile(r"[A-Z][A-Za-z0-9]*")
_REGULAR_EXPRESSION = re.compile(r"\.[*+]|\\[dswbDSW.()\[\]]|\(\?|\[\^|\[\w-\w|^\^|\$$|\w\|\w|[)\]]\+")


def read(document: Node, found: Found) -> bool:
    """Adds the document's signatures to `found`. Returns False if it has no list of signatures."""
    for name, value in document.fields().items():
        if name == _LIST and not value.is_list:
            found.mistake(value.place, f"`{_LIST}` must be a list")
        elif name == _LIST:
            for entry in value.items():
                _read_entry(entry, found)
        elif any(map(_is_meant_as_signature, value.items())):
            found.mistake(value.place, f"no such field: `{name}`. Did you mean `{_LIST}`?")
    if any(map(_is_meant_as_signature, document.items() or [document])):
        found.mistake(document.place, f"a signature must be an item of a list called `{_LIST}`")
    return _LIST in document.fields()


def check_examples(found: Found) -> None:
    """Each example is read as a log with all the signatures, so one that an earlier signature takes is noticed."""
    own = [each.signature for each in found.signatures]
    places = {each.signature.name: each.place for each in found.signatures}
    for each in found.signatures:
        name = each.signature.name
        if any(name == other.name for other in built_in()):
            found.notes.append(Remark(each.place, f"{name} is tried before the built-in signature of that name"))
        for example, place in zip(each.signature.examples, each.example_places, strict=True):
            if not each.signature.matches(example.lower()):
                found.mistake(place, f"no pattern of {name} matches this example")
            elif (winner := summarize(example, own).signature) in places and winner != name:
                found.mistake(place, f"{winner}, at {places[winner]}, matches this example first. Put {name} above it")
            elif winner != name:
                found.mistake(place, f"what {name} matches here is a warning, or is not the error that ends this log")


def _is_meant_as_signature(node: Node) -> bool:
    return node.fields().keys() >= {"fault", "patterns"}


def _read_entry(entry: Node, found: Found) -> None:
    try:
        own = _signature(entry)
    except BadYaml as bad:
        found.mistakes.append(bad.remark)
        return
    first = next((each for each in found.signatures if each.signature.name == own.signature.name), None)
    if not first:
        found.signatures.append(own)
    elif first.signature != own.signature:
        found.mistake(own.place, f"there is already a different signature {own.signature.name}, at {first.place}")


def _signature(entry: Node) -> OwnSignature:
    fields = _fields(entry)
    name, fault, hint = (" ".join(fields[field].text().split()) for field in ("name", "fault", "hint"))
    if not _NAME.fullmatch(name) or len(name) > MAX_NAME_LENGTH:
        raise BadYaml(
            fields["name"].place,
            f"`name` must be in CamelCase, such as LicenseExpired, and at most {MAX_NAME_LENGTH} long",
        )
    if fault not in _FAULTS:
        raise BadYaml(fields["fault"].place, f"`fault` must be {' or '.join(_FAULTS)}, not `{fault}`")
    if not 0 < len(hint) <= MAX_TEXT_LENGTH:
        raise BadYaml(fields["hint"].place, f"`hint` must be a sentence of at most {MAX_TEXT_LENGTH} characters")
    blames_node, follows_peer = _flag(fields, "blamesNode"), _flag(fields, "followsPeer")
    if blames_node and (follows_peer or fault != Fault.INFRASTRUCTURE):
        raise BadYaml(fields["blamesNode"].place, "`blamesNode` needs the fault infrastructure, and no `followsPeer`")
    patterns = tuple(map(_pattern, _items(fields, "patterns")))
    examples = _items(fields, "examples")
    texts = tuple(example.text() for example in examples)
    source = fields["source"].text() if "source" in fields else ""
    signature = Signature(name, fault, hint, patterns, blames_node, follows_peer, texts, source)
    return OwnSignature(signature, entry.place, tuple(example.place for example in examples))


def _fields(entry: Node) -> dict[str, Node]:
    if not entry.is_mapping:
        raise BadYaml(entry.place, f"a signature must be a mapping with {', '.join(_REQUIRED)}")
    fields = entry.fields()
    for name, value in fields.items():
        if name not in _FIELDS:
            close = difflib.get_close_matches(name, _FIELDS, 1)
            hint = f"Did you mean `{close[0]}`?" if close else f"There are {', '.join(_FIELDS)}"
            raise BadYaml(value.place, f"no such field: `{name}`. {hint}")
    if missing := [name for name in _REQUIRED if name not in fields]:
        raise BadYaml(entry.place, f"the signature has no `{missing[0]}`")
    return fields


def _flag(fields: dict[str, Node], name: str) -> bool:
    word = fields[name].text().lower() if name in fields else "false"
    if word not in ("true", "false"):
        raise BadYaml(fields[name].place, f"`{name}` must be true or false")
    return word == "true"


def _items(fields: dict[str, Node], name: str) -> list[Node]:
    if not (items := fields[name].items()):
        raise BadYaml(fields[name].place, f"`{name}` must be a list of at least one text")
    return items


def _pattern(node: Node) -> str:
    pattern = node.text().strip()
    if found := _REGULAR_EXPRESSION.search(pattern):
        raise BadYaml(
            node.place,
            f"a pattern is no regular expression, so `{found[0]}` would only match itself. "
            "Write the error's own words, with `*` for what varies, and one pattern for each wording",
        )
    if "\n" in pattern:
        raise BadYaml(node.place, "a pattern must be one line, because it is matched within one line")
    if len(pattern.replace("*", "").strip()) < MIN_PATTERN_LENGTH or len(pattern) > MAX_TEXT_LENGTH:
        raise BadYaml(
            node.place, f"a pattern must have {MIN_PATTERN_LENGTH} to {MAX_TEXT_LENGTH} characters besides `*`"
        )
    return pattern
