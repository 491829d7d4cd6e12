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
    "cluster": ("NAME", "Select this cluster."),
    "namespace": ("NAME", "Select this namespace. As in the other filters, 'dev-*' is a pattern and '!ml' excludes."),
    "group": ("NAME", "Select this API group."),
    "kind": ("KIND", "Select this kind."),
    "name": ("NAME", "Select this name."),
    "uid": ("UID", "Select this uid."),
    "health": ("HEALTH", "Select this health, such as degraded or '!healthy'."),
    "status": ("WORD", "Select this status, which is the word that the workload's own system uses."),
    "label": ("NAME=VALUE", "Select this label. NAME!=VALUE excludes. Labels with different names must all match."),
    "node": ("NAME", "Select this Node, and the workloads that have a cause on it."),
    "fault": ("FAULT", "Select by whose fault the first cause is: workload, infrastructure or choice."),
    "reason": ("WORD", "Select by the reason or code of the first cause, such as OOMKilled."),
    "stuck": ("", "Select the workloads that are stuck, or only the others."),
    "flapping": ("", "Select the workloads that keep breaking and recovering, or only the others."),
    "crashed": ("", "Select the workloads in which a container crashed in the last hour, or only the others."),
    "q": ("WORDS", "Select the workloads whose names, labels, reasons or messages contain all these words."),
}
ALL = tuple(_FLAGS)
_CHOICES = {"health": spellings(Health), "fault": spellings(Fault)}


def with_filters(*names: str) -> Callable[[Command], Command]:
    """Adds a flag for each named filter. The command gets their values in `filters`, under the API's names."""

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
