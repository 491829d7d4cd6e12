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
from statusflow.records.filters import Filter

Query = TypeVar("Query", bound=Filter)

_FLAGS = {
    "cluster": ("NAME", "Only this cluster."),
    "namespace": ("NAME", "Only this namespace."),
    "group": ("NAME", "Only this API group."),
    "kind": ("KIND", "Only this kind."),
    "name": ("NAME", "Only this name."),
    "uid": ("UID", "Only this uid."),
    "health": ("HEALTH", "Only this health."),
    "status": ("WORD", "Only this status."),
    "label": ("NAME=VALUE", "Only with this label."),
    "node": ("NAME", "Only with a cause on this Node, and the Node itself."),
    "stuck": ("", "Only what is stuck; with --no-stuck, only the rest."),
    "flapping": ("", "Only what is flapping; with --no-flapping, only the rest."),
    "q": ("WORDS", "Only what a search for these words finds."),
}
ALL = tuple(_FLAGS)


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
    option = typer.Option(*flags, metavar=metavar or None, help=help, case_sensitive=False, rich_help_panel="Filters")
    type: Any = {"health": list[Health], "q": str}.get(name, list[str] if metavar else bool)
    return parameter(f"only_{name}", Annotated[type | None, option])
