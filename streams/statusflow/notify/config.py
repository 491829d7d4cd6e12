"""Reads and checks the receivers and routes of the settings. No error quotes a value that may be a secret."""

import fnmatch
import logging
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, get_origin
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from statusflow.diagnosis.catalogue import WORDS
from statusflow.errors import UsageError
from statusflow.incidents.members import SEVERITIES
from statusflow.kinds.registry import BUILT_IN
from statusflow.model.health import Health
from statusflow.notify.routes import Route, Routes
from statusflow.records.filters import SINGLE_VALUED, Filter, fits_kind
from statusflow.records.patterns import ANY, NOT, Values, is_plain, matches
from statusflow.settings import Items, Settings, read_secret


class _Type(NamedTuple):
    values: dict[str, bool]
    """The settings that this type takes, and whether each is required."""
    is_chat: bool = False
    """Its URL is a secret, and people read what it is sent."""
    groups_itself: bool = False


_TYPES = {
    "alertmanager": _Type({"url": True, "token": False}, groups_itself=True),
    "slack": _Type({"url": True}, is_chat=True),
    "apprise": _Type({"url": True}, is_chat=True),
    "pagerduty": _Type({"key": True, "url": False}),
    "webhook": _Type({"url": True, "secret": True}),
}
_PURPOSES = {
    "key": ", for the integration key of the PagerDuty service",
    "secret": ". The secret signs each request, so that your endpoint can tell that statusflow sent it. "
    "Make one with: echo whsec_$(openssl rand -base64 32)",
}
DIGEST_AFTER = 20
_TROUBLED = (Health.DEGRADED, Health.FAILED, Health.PROGRESSING)
_OTHER_SYNTAX = re.compile(r"[,=?|^$]|^!?\s|\s$")
"""Matches the syntax of a list, a selector or a regular expression, which no Kubernetes name or label contains."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Value:
    """Where to find a receiver's URL or secret. A dry run never reads it."""

    given: SecretStr | None = None
    variable: str | None = None
    file: Path | None = None

    def read(self, name: str) -> str:
        """Returns the value.

        An error names only the setting, because a user may have put the secret in place of a name.
        """
        if self.variable:
            if not (value := os.environ.get(self.variable, "").strip()):
                raise UsageError(f"the variable that {name}_env names is not set")
            return value
        try:
            return (read_secret(self.given, self.file) or "").strip()
        except UsageError as error:
            raise UsageError(f"{name}_file: {str(error).removeprefix(f'{self.file}: ')}") from None


@dataclass(frozen=True)
class ReceiverConfig:
    name: str
    type: str
    values: dict[str, Value]
    digest_after: int = DIGEST_AFTER

    @property
    def groups_itself(self) -> bool:
        return _TYPES[self.type].groups_itself

    @property
    def is_chat(self) -> bool:
        return _TYPES[self.type].is_chat


@dataclass(frozen=True)
class Config:
    receivers: list[ReceiverConfig]
    routes: Routes


class _RouteEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    to: Items = Field(min_length=1)
    match: dict[str, Any] = {}
    otherwise: bool = False


def load(settings: Settings) -> Config:
    """Raises `UsageError`."""
    named = [_receiver(name, entry) for name, entry in settings.receivers.items()]
    quick = _quick_receivers(settings)
    names = [receiver.name for receiver in (*named, *quick)]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise UsageError(f"there are two receivers called {twice}")

    routes = [_route(f"route {number}", entry, names, settings) for number, entry in enumerate(settings.routes, 1)]
    routed = {name for route in routes for name in route.to}
    if routes and (idle := [receiver.name for receiver in named if receiver.name not in routed]):
        raise UsageError(f"no route leads to the receiver {idle[0]}")
    return Config([*named, *quick], Routes(routes, frozenset(names) - routed))


def _quick_receivers(settings: Settings) -> list[ReceiverConfig]:
    """Returns the receivers that are given by a flag or a variable, without a settings file."""
    found = []
    for url in settings.alertmanagers:
        try:
            place = re.sub(r"[^\w.:-]+", "-", urlsplit(url).netloc.rpartition("@")[2])
        except ValueError:
            place = ""
        found.append(
            ReceiverConfig(f"alertmanager-{place}".rstrip("-"), "alertmanager", {"url": Value(SecretStr(url))})
        )
    for type, secret in (("slack", settings.slack_url), ("apprise", settings.apprise_url)):
        if secret:
            found.append(ReceiverConfig(type, type, {"url": Value(secret)}))
    return found


def _receiver(name: str, entry: dict[str, Any]) -> ReceiverConfig:
    where, fields = f"receiver {name}", {key.replace("-", "_"): value for key, value in entry.items()}
    if not re.fullmatch(r"[\w.-]{1,64}", name):
        raise UsageError(f"{where}: a name is up to 64 letters, digits, dots and dashes")
    if not isinstance(type := fields.pop("type", None), str) or type not in _TYPES:
        raise UsageError(f"{where}: its type must be one of {', '.join(_TYPES)}")
    digest_after = fields.pop("digest_after", DIGEST_AFTER)
    if not isinstance(digest_after, int) or isinstance(digest_after, bool) or not 0 <= digest_after <= 10_000:
        raise UsageError(f"{where}: digest_after is a number of messages up to 10000, or 0 for no digests")
    if digest_after not in (0, DIGEST_AFTER) and _TYPES[type].groups_itself:
        raise UsageError(f"{where}: Alertmanager groups alerts itself, and gets no digests")
    if wrong := [key for key, value in fields.items() if not isinstance(value, str) or not value]:
        raise UsageError(f"{where}: {wrong[0]} must be a text")

    values = {}
    for key, is_required in _TYPES[type].values.items():
        given, variable, file = (fields.pop(form, None) for form in (key, f"{key}_env", f"{key}_file"))
        if given and (key != "url" or _TYPES[type].is_chat):
            raise UsageError(f"{where}: its {key} is a secret. Give {key}_env or {key}_file in its place")
        if variable and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", variable):
            raise UsageError(f"{where}: {key}_env takes the name of a variable, in capitals, and not the {key} itself")
        if sum(map(bool, (given, variable, file))) > 1:
            raise UsageError(f"{where}: give its {key} in one way only")
        if given or variable or file:
            values[key] = Value(given and SecretStr(given), variable, file and Path(file).expanduser())
        elif is_required and not fields:
            raise UsageError(f"{where}: it needs {key}_env or {key}_file{_PURPOSES.get(key, '')}")
    if fields:
        takes = ", ".join(f"{key}_env or {key}_file" for key in _TYPES[type].values)
        raise UsageError(
            f"{where}: {next(iter(fields))}: no such setting. A {type} receiver takes {takes}, and digest_after"
        )
    return ReceiverConfig(name, type, values, digest_after)


def _route(where: str, entry: dict[str, Any], receivers: list[str], settings: Settings) -> Route:
    try:
        route = _RouteEntry.model_validate(entry)
        filters = {name: _as_filter(name, value) for name, value in route.match.items() if name != "severity"}
        match = Filter.model_validate(filters)
    except ValidationError as error:
        raise UsageError(f"{where}: {_problem(error)}") from None
    if unknown := [name for name in route.to if name not in receivers]:
        raise UsageError(f"{where}: there is no receiver {unknown[0]}. There are: {', '.join(receivers) or 'none'}")
    if empty := [name for name, value in route.match.items() if value in ([], {})]:
        raise UsageError(f"{where}: {empty[0]} is empty, and would match everything")
    _check_values(where, match, settings)
    return Route(match, route.to, route.otherwise, _severities(where, route.match.get("severity", [])))


def _severities(where: str, given: Any) -> tuple[str, ...]:
    """As in a filter, a value that starts with `!` excludes."""
    values = given if isinstance(given, list) else [given]
    if any(str(value).removeprefix("!") not in SEVERITIES for value in values):
        raise UsageError(f"{where}: severity is critical, warning or info")
    wanted = [one for one in SEVERITIES if one in values] or SEVERITIES
    if not (left := tuple(one for one in wanted if f"!{one}" not in values)):
        raise UsageError(f"{where}: severity leaves out every incident")
    return left


def _check_values(where: str, match: Filter, settings: Settings) -> None:
    """Refuses a route that can never match, because its team would get no notifications and nobody would notice."""
    if calm := [health for health in match.health if is_plain(health) and health not in _TROUBLED]:
        raise UsageError(f"{where}: no incident has the health {calm[0]}")
    labels = match.labels_by_name()
    for name in labels:
        if not any(fnmatch.fnmatchcase(name, pattern) for pattern in settings.labels):
            raise UsageError(f"{where}: records do not carry the label {name}. Add it to `labels`, for the workers too")

    named = [*(("namespace", value) for value in match.namespace), *(("name", value) for value in match.name)]
    for name, value in (*named, *(("label", label.partition("=")[2]) for label in match.label)):
        if _OTHER_SYNTAX.search(value) or (name == "namespace" and ".*" in value):
            advice = 'Only * and a leading ! are special. Give several values as a list, such as ["a", "b"]'
            raise UsageError(f"{where}: no {name} can fit {value!r}. {advice}")

    unknown = [kind for kind in match.kind if not any(fits_kind([kind.removeprefix(NOT)], *one) for one in BUILT_IN)]
    kinds = Values.of(match.kind).wanted.all
    only_built_in = bool(kinds) and all(is_plain(kind) and kind not in unknown for kind in kinds)
    # Every root has a value for each of these, so `!*` leaves none. It may well lack a label, a Node or a fault.
    always_set = {name: Values.of(getattr(match, name)) for name in (*SINGLE_VALUED, "kind", "reason")}
    excludes_all = [
        *((name, values.contradict or values.excluded.fit(ANY)) for name, values in always_set.items()),
        *((f"the label {name}", values.contradict) for name, values in labels.items()),
        ("node", Values.of(match.node).contradict),
        ("fault", Values.of(match.fault).contradict),
        ("health", match.healths().isdisjoint(_TROUBLED)),
        ("kind", only_built_in and not any(match.allows_kind(*one) for one in BUILT_IN)),
    ]
    if hopeless := [name for name, holds in excludes_all if holds]:
        raise UsageError(f"{where}: {hopeless[0]} excludes all that it could match")

    for kind in unknown:
        log.warning("%s: %s is no built-in kind. Unless it is one of your own, it fits nothing", where, kind)
    for reason in match.reason:
        if not any(matches(reason.removeprefix(NOT), word) for word in WORDS):
            log.warning("%s: %s is not in the catalogue of reasons. Check how the records spell it", where, reason)


def _as_filter(name: str, value: Any) -> Any:
    """Converts a route's value for `Filter`. A single value may stand for a list, and a table may stand for labels."""
    if name == "label" and isinstance(value, dict):
        return [
            f"{label}={one}" for label, ones in value.items() for one in (ones if isinstance(ones, list) else [ones])
        ]
    is_list = name in Filter.model_fields and get_origin(Filter.model_fields[name].annotation) is list
    return [value] if is_list and isinstance(value, str) else value


def _problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    name = problem["loc"][0]
    if problem["type"] == "extra_forbidden":
        fields = (*Filter.model_fields, "severity") if error.title == "Filter" else _RouteEntry.model_fields
        return f"{name}: no such {'filter' if error.title == 'Filter' else 'setting'}; there are {', '.join(fields)}"
    text = "write NAME=VALUE" if problem["type"] == "string_pattern_mismatch" else problem["msg"]
    return f"{name}: {text.removeprefix('Value error, ')}"
