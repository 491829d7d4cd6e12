"""A flag that only --direct obeys is refused without it."""

import pytest

from statusflow.cli import logs
from statusflow.cli.main import import_command
from statusflow.cli.options import with_settings
from statusflow.errors import NoBroker, UsageError

FLAGS = {"cloudpods": True, "cloudpods_scope": "project", "contexts": ["eu"], "namespaces": ["ml"]}
FLAGS |= {"kubeconfig": __file__, "rules": [__file__], "outage_after": "1m"}


@pytest.fixture(autouse=True)
def no_command_starts(monkeypatch):
    """Starting the log is the first thing that happens once the flags are accepted."""

    def start(level):
        raise SystemExit("accepted")

    monkeypatch.setattr(logs, "start", start)


def call(command, **flags):
    command(**dict.fromkeys(command.__signature__.parameters) | flags)


@pytest.mark.parametrize(
    ("command", "setting", "flag"),
    [
        *((name, "cloudpods", "--cloudpods") for name in ("get", "why", "incidents", "wait", "mcp", "serve", "notify")),
        *((name, "rules", "--rules") for name in ("get", "why", "incidents", "mcp", "serve", "notify")),
        ("serve", "outage_after", "--outage-after"),
        ("get", "cloudpods_scope", "--cloudpods-scope"),
        ("get", "kubeconfig", "--kubeconfig"),
        ("why", "contexts", "--context"),
        ("serve", "namespaces", "--namespace"),
    ],
)
def test_it_is_refused_without_direct_and_accepted_with_it(command, setting, flag):
    with pytest.raises(UsageError, match=f"^{flag} has no effect without --direct"):
        call(import_command(command), **{setting: FLAGS[setting]})
    with pytest.raises(SystemExit, match="accepted"):
        call(import_command(command), direct=True, **{setting: FLAGS[setting]})


@pytest.mark.parametrize(
    ("command", "setting"),
    [
        *((name, "cloudpods") for name in ("collect", "live", "doctor")),
        *((name, "rules") for name in ("wait", "doctor", "run")),
        ("wait", "contexts"),
    ],
)
def test_a_command_that_obeys_it_anyway_accepts_it(command, setting):
    with pytest.raises(SystemExit, match="accepted"):
        call(import_command(command), **{setting: FLAGS[setting]})


def test_a_dry_run_accepts_rules_but_no_flag_that_reads_a_cluster():
    with pytest.raises(SystemExit, match="accepted"):
        call(import_command("notify"), dry_run=True, rules=FLAGS["rules"])
    with pytest.raises(UsageError, match="--context has no effect"):
        call(import_command("notify"), dry_run=True, contexts=FLAGS["contexts"])


def test_a_variable_is_not_refused_because_it_may_be_meant_for_another_command(monkeypatch):
    monkeypatch.setenv("STATUSFLOW_CLOUDPODS", "true")
    with pytest.raises(SystemExit, match="accepted"):
        call(import_command("get"))


@pytest.mark.parametrize(
    ("flags", "suggests"),
    [({"server": None}, True), ({}, False), ({"server": None, "bootstrap_servers": ["kafka:9092"]}, False)],
)
def test_without_a_broker_the_error_suggests_a_server_if_the_command_would_ask_one(monkeypatch, flags, suggests):
    @with_settings("direct", *flags)
    def command(settings):
        raise NoBroker("cannot connect to Kafka")

    monkeypatch.setattr(logs, "start", lambda level: None)
    monkeypatch.delenv("STATUSFLOW_BOOTSTRAP_SERVERS", raising=False)
    with pytest.raises(NoBroker) as raised:
        command(direct=None, log_level=None, **flags)
    assert ("--server http://" in str(raised.value)) == suggests
