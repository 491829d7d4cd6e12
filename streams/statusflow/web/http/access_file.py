"""Reads the access file, which says what each token and each group may see. No error quotes a secret."""

import fnmatch
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from statusflow.errors import UsageError
from statusflow.records.patterns import NOT
from statusflow.records.scope import EVERYTHING, Grant, Scope
from statusflow.settings import Settings, read_secret, read_toml

SHORTEST_SECRET = 16

_OTHER_SYNTAX = re.compile(r"[,=?|^$]|\.\*|^!?\s|\s$|.!")
"""Matches the syntax of a list, a selector or a regular expression. After a `!`, such a value would hide nothing."""


@dataclass(frozen=True)
class LoginProxy:
    secret: str = field(repr=False)
    """Only a request that has this as its Basic password is believed to come from the proxy."""
    groups_header: str
    groups: Mapping[str, Scope]


@dataclass(frozen=True)
class AccessRules:
    tokens: Mapping[str, Scope] = field(repr=False)
    proxy: LoginProxy | None = None


def _checked(values: list[str]) -> list[str]:
    if all(value.startswith(NOT) for value in values):
        raise ValueError('it names nothing that may be seen. For all but some, write ["*", "!some"]')
    if wrong := [value for value in values if _OTHER_SYNTAX.search(value)]:
        raise ValueError(f'nothing can fit {wrong[0]!r}. Only * and a leading ! are special, and a list is ["a", "b"]')
    return values


_Values = Annotated[
    list[str], BeforeValidator(lambda one: [one] if isinstance(one, str) else one), AfterValidator(_checked)
]


class _Table(BaseModel):
    # A misspelt limit that was ignored would show too much.
    model_config = ConfigDict(extra="forbid", strict=True)

    @model_validator(mode="before")
    @classmethod
    def _has_known_keys(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            raise ValueError("it must be a table")
        for name in given.keys() - cls.model_fields.keys():
            if f"{name}_env" in cls.model_fields:
                raise ValueError(f"a secret does not belong in this file. Give {name}_env or {name}_file in its place")
            raise ValueError(f"{name}: no such setting; there are {', '.join(cls.model_fields)}")
        return given


class _Group(_Table):
    everything: bool = False
    cluster: _Values = []
    namespace: _Values = []
    label: dict[str, _Values] = Field({}, min_length=1)

    @model_validator(mode="after")
    def _says_what(self) -> Self:
        if self.everything == bool(self.cluster or self.namespace or self.label):
            raise ValueError("say what it may see: either cluster, namespace and label, or everything = true")
        return self

    def scope(self, settings: Settings) -> Scope:
        for name in self.label:
            is_carried = any(fnmatch.fnmatchcase(name, pattern) for pattern in settings.labels)
            if not (is_carried and re.fullmatch(r"[\w./-]+", name)):
                raise UsageError(f"records do not carry the label {name}. Add it to `labels`, for the workers too")
        return EVERYTHING if self.everything else Scope((Grant(self.cluster, self.namespace, self.label),))


class _Token(_Group):
    token_env: str | None = None
    token_file: str | None = None


class _Proxy(_Table):
    secret_env: str | None = None
    secret_file: str | None = None
    groups_header: str = Field("X-Forwarded-Groups", pattern=r"^[A-Za-z0-9-]+$")


class _File(_Table):
    tokens: dict[str, _Token] = {}
    proxy: _Proxy | None = None
    groups: dict[str, _Group] = {}

    @model_validator(mode="after")
    def _lets_somebody_in(self) -> Self:
        if bool(self.proxy) != bool(self.groups):
            raise ValueError("[proxy] and [groups.NAME] need each other")
        if not (self.tokens or self.groups):
            raise ValueError("it lists no [tokens.NAME] and no [groups.NAME]")
        if wrong := [name for name in self.groups if "," in name or not name or name != name.strip()]:
            raise ValueError(f"no proxy can name the group {wrong[0]!r}, because it sends a list with commas between")
        return self


def read(settings: Settings, main_token: str | None = None) -> AccessRules | None:
    """Returns None if the settings name no access file. `main_token` is the one that sees everything."""
    if not (path := settings.access):
        return None
    if settings.allow_unauthenticated:
        raise UsageError("--access limits what people see, and --allow-unauthenticated shows all to anyone. Give one")
    try:
        file = _File.model_validate(read_toml(path))
    except ValidationError as error:
        problem = error.errors()[0]  # Pydantic's own text would quote the value.
        parts = path, ".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, ")
        raise UsageError(": ".join(map(str, filter(None, parts)))) from None

    tokens: dict[str, Scope] = {}
    for name, entry in file.tokens.items():
        with _within(f"{path}: tokens.{name}"):
            tokens[_secret("token", entry.token_env, entry.token_file, [main_token, *tokens])] = entry.scope(settings)
    if not file.proxy:
        return AccessRules(tokens)
    groups = {}
    for name, group in file.groups.items():
        with _within(f"{path}: groups.{name}"):
            groups[name] = group.scope(settings)
    with _within(f"{path}: proxy"):
        secret = _secret("secret", file.proxy.secret_env, file.proxy.secret_file, [main_token, *tokens])
    return AccessRules(tokens, LoginProxy(secret, file.proxy.groups_header, groups))


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except UsageError as error:
        raise UsageError(f"{place}: {error}") from None


def _secret(name: str, variable: str | None, file: str | None, taken: list[str | None]) -> str:
    """An error names only the setting, because a user may have put the secret in place of a variable or a path."""
    if bool(variable) == bool(file):
        raise UsageError(f"it needs either {name}_env or {name}_file")
    if variable and variable not in os.environ:
        raise UsageError(f"the variable that {name}_env names is not set")
    path = Path(file or "").expanduser()
    try:
        secret = (os.environ[variable] if variable else read_secret(None, path) or "").strip()
    except UsageError as error:
        raise UsageError(f"{name}_file: {str(error).removeprefix(f'{path}: ')}") from None
    if not re.fullmatch(f"[!-~]{{{SHORTEST_SECRET},}}", secret):
        form = f"one word of at least {SHORTEST_SECRET} printable ASCII characters"
        raise UsageError(f"its {name} must be {form}, such as `openssl rand -hex 32` prints")
    if secret in taken:
        raise UsageError(f"its {name} is also another token. Each needs one of its own")
    return secret
