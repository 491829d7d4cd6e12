"""Writes the manual's list of settings from their model, and takes the flags from the commands."""

import inspect
import pkgutil
import re
from importlib import import_module

import typer

from statusflow.cli import commands
from statusflow.cli.options import with_settings
from statusflow.settings import Settings, written_default

PAGE = "reference/settings.md"

_HEAD = """\
# Settings

This page lists every setting. `./dev docs` writes it from `streams/statusflow/settings.py`.

You can give a setting in three ways. A flag wins over a variable, and a variable wins over the file.

1. Give its flag, such as `--stuck-after 20m`. A command's `--help` shows which flags it takes. Passwords and tokens
   have no flag, because `ps` would show them.
2. Set its variable, such as `STATUSFLOW_STUCK_AFTER=20m`.
3. Put its key in a TOML file, and name that file with `--config` or `STATUSFLOW_CONFIG`. One file can serve every
   command.

```toml
bootstrap_servers = ["kafka-0:9092", "kafka-1:9092"]
stuck_after = "20m"

[inputs]
"knative.eu-1" = "eu-1"

[stuck_after_by_kind]
InferenceService = "1h"
"kuscia.secretflow/TaskResourceGroup" = 0
```

A duration is a number of seconds, or text such as `150ms`, `90s`, `15m`, `1h30m`, `2d` or `1w`. In a flag or a
variable, put commas between the items of a list, and write the items of a table as `name=value`. You can also repeat
the flag of a list or a table.
"""

_SECTIONS = {
    "bootstrap_servers": ("Kafka", "[Your Kafka](../operate/kafka.md) has an example of each way to log in."),
    "cluster": (
        "The engine",
        "Give every worker the same values. Otherwise an event that is repeated after a takeover may differ from its\n"
        "first copy. Give `collect` and `feed` the same [`rules`](rules.md) as the workers.",
    ),
    "warning_after": (
        "The diagnosis",
        "These are the thresholds of [the diagnosis](diagnosis.md). Give every worker the same values.",
    ),
    "direct": (
        "Clusters",
        "[Watching clusters](../operate/clusters.md) explains these. Read [Security](../operate/security.md) before\n"
        "you change `logs` or `watch_secret_metadata`. `wait` ignores `selector`, and has [its own flag](wait.md).",
    ),
    "cloudpods": ("Cloudpods", "[Reading Cloudpods](../operate/cloudpods.md) lists the variables for logging in."),
    "hold": ("Incidents", "[Incidents](../concepts/incidents.md) and [Notifications](notify.md) explain these."),
    "stale_after": ("The past", "[History](history.md) explains these. If `server` is set, it wins over `history`."),
    "host": ("Processes", "These apply to the commands that keep running, and `log_level` applies to all."),
}
"""The title and the introduction of each section, by its first setting. The settings keep the model's order."""


def text() -> str:
    flags, page = _flags(), _HEAD
    for name in Settings.model_fields:
        if name in _SECTIONS:
            title, introduction = _SECTIONS[name]
            page += f"\n## {title}\n\n{introduction}\n\n| Key, variable and flag | Default | Meaning |\n|---|---|---|\n"
        page += _row(name, flags.get(name, []))
    return page


def _row(name: str, flags: list[str]) -> str:
    names = [f"**`{name}`**", f"`STATUSFLOW_{name.upper()}`", ", ".join(f"`{flag}`" for flag in flags)]
    default = ", ".join(f"`{item}`" for item in written_default(name).split(", ") if item)
    meaning = re.sub(r"--[a-z-]+|\w*\*", r"`\g<0>`", Settings.model_fields[name].description or "")
    return f"| {'<br>'.join(filter(None, names))} | {default} | {meaning} |\n"


def _flags() -> dict[str, list[str]]:
    """Gives the flags of each setting that some command offers."""
    offered: set[str] = set()
    for module in pkgutil.iter_modules(commands.__path__):
        command = getattr(import_module(f"{commands.__name__}.{module.name}"), module.name, None)
        if inspect.isfunction(command):
            offered.update(inspect.signature(command).parameters)
    # `with_settings` adds the log level itself.
    names = [name for name in Settings.model_fields if name in offered and name != "log_level"]
    app = typer.Typer()
    app.command()(with_settings(*names)(lambda settings: None))
    return {str(option.name): option.opts for option in typer.main.get_command(app).params}
