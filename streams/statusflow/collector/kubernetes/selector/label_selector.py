"""Label selectors, read and matched as the API server does it (`pkg/labels` of apimachinery)."""

import re
from collections.abc import Callable, Mapping

from statusflow.errors import UsageError

Requirement = Callable[[Mapping[str, str]], bool]

_NAME = r"[A-Za-z0-9](?:[-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?"
_DNS_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_KEY = rf"(?:{_DNS_LABEL}(?:\.{_DNS_LABEL})*/)?{_NAME}"
_VALUE = rf"\s*(?:{_NAME}\s*)?"

_split = re.compile(r",(?![^(]*\))").split
_exists = re.compile(rf"(!?)\s*({_KEY})").fullmatch
_equals = re.compile(rf"({_KEY})\s*(==?|!=)({_VALUE})").fullmatch
_among = re.compile(rf"({_KEY})\s+(in|notin)\s*\(({_VALUE}(?:,{_VALUE})*)\)").fullmatch
_compares = re.compile(rf"({_KEY})\s*([<>])\s*([0-9]{{1,19}})").fullmatch


class LabelSelector:
    """The constructor raises `UsageError` for a wrong selector. An empty selector matches everything."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self._requirements = [_requirement(part.strip()) for part in _split(self.text)] if self.text else []

    def matches(self, labels: Mapping[str, str]) -> bool:
        return all(holds(labels) for holds in self._requirements)


def _requirement(text: str) -> Requirement:
    if found := _exists(text):
        absent, key = found.groups()
        return lambda labels: (key in labels) != bool(absent)
    if found := _equals(text) or _among(text):
        key, operator, listed = found.groups()
        values = {value.strip() for value in listed.split(",")}
        return lambda labels: (labels.get(key) in values) != (operator in ("!=", "notin"))
    if found := _compares(text):
        key, operator, bound = found.groups()
        return lambda labels: _is_beyond(labels.get(key, ""), operator, int(bound))
    raise UsageError(f"--selector: cannot read {text!r}. Write KEY, !KEY, KEY=A, KEY!=A, KEY in (A,B) or KEY notin (A)")


def _is_beyond(value: str, operator: str, bound: int) -> bool:
    if not (value.isdecimal() and int(value) < 2**63):
        return False
    return int(value) > bound if operator == ">" else int(value) < bound
