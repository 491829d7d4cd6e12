"""Turns fields of the settings into a command's flags, so that each setting is described once."""

import functools
import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, get_origin

import typer

from statusflow import settings
from statusflow.cli import logs
from statusflow.cli.text import say
from statusflow.errors import NoBroker, UsageError
from statusflow.settings import Settings, flag_of

KAFKA = ("bootstrap_servers", "prefix")
SECURITY = (
    *("security_protocol", "sasl_mechanism", "sasl_username", "sasl_password_file", "sasl_extensions"),
    *("oauth_token_url", "oauth_scope", "oauth_audience", "oauth_ca_file", "aws_region"),
    *("ssl_ca_file", "ssl_cert_file", "ssl_key_file"),
)
CONNECTION = (*KAFKA, *SECURITY)
NEW_TOPICS = ("partitions", "input_partitions", "replication")
DIAGNOSIS = (
    *("warning_after", "outage_after", "terminating_after", "sidecar_after", "proxies"),
    *("node_join_time", "restart_window", "crash_interval", "mismatch_after", "gpus_lost_after"),
)
ENGINE = (
    *("cluster", "rules", "labels", "stuck_after", "stuck_after_by_kind", "flapping_count", "flapping_window"),
    *DIAGNOSIS,
)
EVIDENCE = ("logs", "watch_secret_metadata")
CLOUDPODS = ("cloudpods", "cloudpods_scope", "cloudpods_ca_file", "cloudpods_interval")
CLUSTERS = ("kubeconfig", "contexts", "namespaces", "selector", "kinds", "all_kinds", *EVIDENCE, *CLOUDPODS)
READING = ("direct", "kubeconfig", "contexts", "rules", *EVIDENCE, *CLOUDPODS, "stale_after", *CONNECTION)
"""The settings of a command that answers one question. Such a command has its own --namespace and --cluster."""
FOLLOWING = ("direct", *CLUSTERS, *CONNECTION, *ENGINE)
_NEEDING_DIRECT = {*CLUSTERS, "rules", "flapping_count", *DIAGNOSIS}
"""The settings that only matter where a cluster is read and judged. With Kafka, `collect` and `run` do that."""
INCIDENTS = ("hold", "failure_lasts", "team_label")
NOTIFYING = (*INCIDENTS, "alertmanagers", "page_url", "state")

_PANELS = {
    **dict.fromkeys(NOTIFYING, "Incidents"),
    **dict.fromkeys((*KAFKA, *NEW_TOPICS), "Kafka"),
    **dict.fromkeys(SECURITY, "Kafka security"),
    **dict.fromkeys(DIAGNOSIS, "Diagnosis"),
    **dict.fromkeys(CLOUDPODS, "Cloudpods"),
}
_SHORT_FLAGS = {"namespaces": ["-n"], "selector": ["-l"], "bootstrap_servers": ["-b"]}
_METAVARS: dict[object, str] = {float: "DURATION", int: "N", int | None: "N", Path | None: "FILE"}
"""The placeholder for each type. `_OWN_METAVARS` overrides it for single settings."""
_OWN_METAVARS = {
    **dict.fromkeys(("prefix", "cluster", "contexts", "namespaces", "proxies", "sasl_username"), "NAME"),
    **dict.fromkeys(("server", "page_url", "alertmanagers", "oauth_token_url"), "URL"),
    **dict.fromkeys(("labels", "team_label"), "LABEL"),
    **dict.fromkeys(("security_protocol", "sasl_mechanism", "aws_region"), "NAME"),
    "bootstrap_servers": "HOST:PORT",
    "cloudpods_scope": "SCOPE",
    "history": "PATH-or-URL",
    "host": "ADDRESS",
    "inputs": "TOPIC",
    "kinds": "KIND",
    "log_level": "LEVEL",
    "logs": "off|signature|line",
    "replace_cluster": "CODE",
    "rules": "PATH",
    "sasl_extensions": "NAME=VALUE",
    "selector": "SELECTOR",
    "stuck_after_by_kind": "KIND=DURATION",
}

Command = Callable[..., None]


def with_settings(*names: str, also_without_direct: Sequence[str] = ()) -> Callable[[Command], Command]:
    """Adds a flag for each named setting, and `--config` and `--log-level`. The command takes `settings` first.

    If the command has `--direct`, the flags that choose what to read from a cluster and how to judge it are refused
    without it. The exceptions are those in `also_without_direct`, and a `--dry-run`, which judges a recording itself.
    """
    needing_direct = _NEEDING_DIRECT - set(also_without_direct) if "direct" in names else set()

    def decorate(command: Command) -> Command:
        offered = (*names, "log_level")

        @functools.wraps(command)
        def run(config: Path | None = None, **arguments: Any) -> None:
            flags = {name: arguments.pop(name) for name in offered}
            loaded = settings.load(config, **flags)
            # Only flags are refused, because one file or one set of variables may serve several commands.
            refused = needing_direct.intersection(CLUSTERS) if arguments.get("dry_run") else needing_direct
            if not loaded.direct and (unused := [name for name in offered if flags[name] and name in refused]):
                raise UsageError(f"{flag_of(unused[0])} has no effect without --direct. Add --direct, or leave it out")
            logs.start(loaded.log_level)
            for variable, meant in settings.misspelt_variables().items():
                say(f"statusflow: {variable} is not a setting, so it is ignored. Did you mean {meant}?")
            with suggesting_direct(loaded, or_server="server" in names) if "direct" in names else nullcontext():
                command(loaded, **arguments)

        config = typer.Option(help="Read settings from this TOML file.", metavar="FILE", rich_help_panel="Settings")
        own = list(inspect.signature(command).parameters.values())[1:]
        set_parameters(run, [*own, *map(_flag, offered), parameter("config", Annotated[Path | None, config])])
        return run

    return decorate


def set_parameters(command: Command, parameters: list[inspect.Parameter]) -> None:
    """Replaces the command's signature, from which Typer builds its flags."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {one.name: one.annotation for one in parameters}


def output_option(forms: type[StrEnum], help: str) -> Any:
    """Declares --output. List the default first in `forms`, because --help shows them in that order."""
    return typer.Option("--output", "-o", metavar="|".join(forms), help=help)


def duration(help: str, default: float) -> Any:
    """Declares an option that takes a duration, which is written as in the settings."""

    def parse(value: str) -> float:
        try:
            return settings.parse_duration(value)
        except ValueError as error:
            raise typer.BadParameter(str(error)) from None

    described = f"{help} Default: {settings.written_duration(default)}." if default else help
    return typer.Option(parser=parse, metavar="DURATION", help=described)


@contextmanager
def suggesting_direct(loaded: Settings, *, or_server: bool = False) -> Iterator[None]:
    """If no broker answers, adds to the error the other sources that the command could read."""
    try:
        yield
    except NoBroker as error:
        sentences = [str(error)]
        if _has_kubeconfig(loaded):
            sentences.append("Or add --direct, which reads your cluster with no broker")
        # Settings that name Kafka take precedence over --server.
        if or_server and not loaded.model_fields_set & {"bootstrap_servers", "prefix"}:
            sentences.append("If `statusflow serve` is running, ask it with --server http://127.0.0.1:8080")
        raise NoBroker(". ".join(sentences)) from None


def _has_kubeconfig(loaded: Settings) -> bool:
    from statusflow.collector.kubernetes.auth import credentials

    return credentials.exist(loaded)


def _flag(name: str) -> inspect.Parameter:
    """Values pass through as text: the settings model parses them, the same way for a flag, a variable and a file."""
    field = Settings.model_fields[name]
    flag = flag_of(name)
    switch, repeatable = field.annotation is bool, get_origin(field.annotation) in (list, dict)
    default = field.default and settings.written_default(name)
    option = typer.Option(
        f"{flag}/--no-{flag[2:]}" if switch else flag,
        *_SHORT_FLAGS.get(name, ()),
        help=f"{field.description} Default: {default}." if default else field.description,
        metavar=None if switch else _OWN_METAVARS.get(name) or _METAVARS.get(field.annotation, "TEXT"),
        rich_help_panel=_PANELS.get(name, "Settings"),
    )
    return parameter(name, Annotated[(bool if switch else list[str] if repeatable else str) | None, option])


def parameter(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
