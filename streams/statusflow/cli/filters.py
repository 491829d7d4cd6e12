"""Gives a command the API's filters as flags."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, TypeVar

import typer
from pydantic import ValidationError

from statusflow.cli.options import Command, parameter, set_parameters
from statusflow.errors import UsageError
from statusflow.model.health import Health
from statusflow.model.reasons import Fault
from statusflow.records.filters import Filter, spellings

Query = TypeVar("Query", bound=Filter)

_FLAGS = {
    "cluster": ("NAME", "Only this cluster."),
    "namespace": ("NAME", "Only this namespace. As in the other filters, 'dev-*' is a pattern and '!ml' excludes."),
    "group": ("NAME", "Only this API group."),
    "kind": ("KIND", "Only this kind."),
    "name": ("NAME", "Only this name."),
    "uid": ("UID", "Only this uid."),
    "health": ("HEALTH", "Only this health, such as degraded or '!healthy'."),
    "status": ("WORD", "Only this status."),
    "label": ("NAME=VALUE", "Only with this label; NAME!=VALUE excludes. Different names must all fit."),
    "node": ("NAME", "Only with a cause on this Node, and the Node itself."),
    "fault": ("FAULT", "Only if the first cause is the fault of the workload, the infrastructure or a choice."),
    "reason": ("WORD", "Only if the first cause has this reason or code, such as OOMKilled."),
    "stuck": ("", "Only what is stuck; with --no-stuck, only the rest."),
    "flapping": ("", "Only what is flapping; with --no-flapping, only the rest."),
    "crashed": ("", "Only with a container that crashed in the last hour; with --no-crashed, only the rest."),
    "q": ("WORDS", "Only what a search for these words finds."),
}
ALL = tuple(_FLAGS)
_CHOICES = {"health": spellings(Health), "fault": spellings(Fault)}


def with_filters(*names: str) -> Callable[[Command], Command]:
    """The command takes those that were given as `filters`, by their names in the API. Most can be repeated."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(*first: Any, **arguments: Any) -> None:
            given = {name: arguments.pop(f"only_{name}") for name in names}
            command(*first, filters={name: value for name, value in given.items() if value is not None}, **arguments)

        own = [one for one in inspect.signature(command).parameters.values() if one.name != "filters"]
        set_parameters(run, [*own, *map(_flag, names)])
        return run

    return decorate


def query(model: type[Query], **fields: Any) -> Query:
    try:
        return model(**fields)
    except ValidationError as error:
        problem = error.errors()[0]
        text = "write NAME=VALUE" if problem["type"] == "string_pattern_mismatch" else problem["msg"]
        flag = "".join(f"{_flag_of(str(name))}: " for name in problem["loc"][:1])
        raise UsageError(flag + text.removeprefix("Value error, ")) from None


def _flag_of(name: str) -> str:
    return "--search" if name == "q" else f"--{name}"


def _flag(name: str) -> inspect.Parameter:
    metavar, help = _FLAGS[name]
    flags = (
        [_flag_of(name), *{"namespace": ["-n"], "q": ["-q"]}.get(name, ())] if metavar else [f"--{name}/--no-{name}"]
    )

    def complete(incomplete: str) -> list[str]:
        return [choice for choice in _CHOICES.get(name, ()) if choice.startswith(incomplete)]

    option = typer.Option(
        *flags, metavar=metavar or None, help=help, autocompletion=complete, rich_help_panel="Filters"
    )
    type: Any = str if name == "q" else list[str] if metavar else bool
    return parameter(f"only_{name}", Annotated[type | None, option])
