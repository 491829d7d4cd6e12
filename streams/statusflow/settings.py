"""Settings come from flags, then STATUSFLOW_* variables, then a TOML file.

One model holds them all, so that one file serves every command. Each command offers the flags that concern it.
A field's description is its text in `--help`, in the chart's schema and in docs/reference/settings.md.
"""

import difflib
import json
import os
import re
import tomllib
from dataclasses import fields
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict

from statusflow._util.decoding import NOT_TEXT, text_of
from statusflow.engine.policy import Policy
from statusflow.errors import UsageError
from statusflow.kinds.clock import Durations

MAX_PARTITIONS = 1024

_UNITS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_PART = r"(\d+(?:\.\d+)?)\s*(ms|s|m|h|d|w)\s*"
_HTTP_ADDRESS = r"^https?://[^\s<>|?#@]+$"


def _seconds(value: Any) -> Any:
    if not isinstance(value, str) or re.fullmatch(r"\s*\d+(\.\d+)?\s*", value):
        return value
    if not re.fullmatch(f"(?:{_PART})+", value.strip()):
        raise ValueError("write seconds, or a duration such as 150ms, 90s, 1h30m or 2d")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, value))


def parse_duration(value: str | float) -> float:
    """Converts a duration as a user types it to seconds. Raises `ValueError`."""
    if not 0 <= (seconds := float(_seconds(value))) < float("inf"):
        raise ValueError("a duration cannot be negative or endless")
    return seconds


def written_duration(seconds: float) -> str:
    """Writes a duration in the largest unit that gives a whole number."""
    unit = next((unit for unit in "dhms" if seconds % _UNITS[unit] == 0), "ms")
    return f"{seconds / _UNITS[unit]:g}{unit}"


def _items(value: Any) -> Any:
    """Accepts a list, or one text with commas between the items."""
    if isinstance(value, str) and value.lstrip().startswith('["'):
        return json.loads(value)
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        return value
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def _pairs(value: Any) -> Any:
    """Accepts a table, or items of the form `name=value`."""
    if isinstance(value, str) and value.lstrip().startswith("{"):
        return json.loads(value)
    items = _items(value)
    return dict(item.partition("=")[::2] for item in items) if isinstance(items, list) else items


def _upper(value: Any) -> Any:
    return value.upper() if isinstance(value, str) else value


Seconds = Annotated[float, BeforeValidator(_seconds), Field(ge=0, allow_inf_nan=False)]
Items = Annotated[list[str], BeforeValidator(_items)]
TopicName = Annotated[str, Field(pattern=r"^[A-Za-z0-9._-]{1,200}$")]
Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]
Logs = Literal["off", "signature", "line"]
Address = Annotated[str, Field(pattern=r"^(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?$")]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="STATUSFLOW_",
        env_ignore_empty=True,
        extra="forbid",
        frozen=True,
        enable_decoding=False,
    )

    bootstrap_servers: Annotated[list[Address], BeforeValidator(_items)] = Field(
        ["127.0.0.1:9092"],
        min_length=1,
        description="statusflow connects to these Kafka brokers. Write each as host:port.",
    )
    prefix: TopicName = Field(
        "statusflow",
        description="The name of each topic starts with this prefix. It is also the name of the workers' consumer "
        "group.",
    )
    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], BeforeValidator(_upper)] = (
        Field("PLAINTEXT", description="The protocol for Kafka is PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.")
    )
    sasl_mechanism: Annotated[Mechanism, BeforeValidator(_upper)] = Field(
        "PLAIN", description="The SASL mechanism is PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM."
    )
    sasl_username: str | None = Field(
        None, description="statusflow logs in to Kafka as this user. With OAUTHBEARER, this is the client id."
    )
    sasl_password: SecretStr | None = Field(
        None, description="This is the SASL user's password. With OAUTHBEARER, it is the client secret."
    )
    sasl_password_file: Path | None = Field(None, description="statusflow reads the SASL password from this file.")
    sasl_extensions: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(
        {}, description="With OAUTHBEARER, statusflow sends these extensions with the token. Write each as NAME=VALUE."
    )
    oauth_token_url: str | None = Field(
        None,
        pattern=r"^https?://\S+$",
        description="With OAUTHBEARER, tokens come from this endpoint. It must use HTTPS, unless it is on loopback.",
    )
    oauth_scope: str | None = Field(
        None, description="statusflow asks the token's issuer for these scopes. Put spaces between them."
    )
    oauth_audience: str | None = Field(None, description="statusflow asks the token's issuer for this audience.")
    oauth_ca_file: Path | None = Field(
        None, description="The certificate of the token's issuer is checked against this CA instead of the system's."
    )
    aws_region: str | None = Field(None, description="With AWS_MSK_IAM, this is the region of the brokers.")
    ssl_ca_file: Path | None = Field(
        None, description="The brokers' certificates are checked against this CA instead of the system's."
    )
    ssl_cert_file: Path | None = Field(None, description="This PEM file holds the client certificate for mutual TLS.")
    ssl_key_file: Path | None = Field(
        None,
        description="This file holds the client certificate's key. Leave it out if the certificate's file holds the "
        "key.",
    )
    ssl_key_password: SecretStr | None = Field(None, description="This password decrypts the client certificate's key.")

    partitions: int | None = Field(
        None,
        ge=1,
        le=MAX_PARTITIONS,
        description="A new state table gets this many partitions, or 8 by default. That is the most workers that can "
        "share it. `repartition` changes it later.",
    )
    input_partitions: int | None = Field(
        None,
        ge=1,
        le=MAX_PARTITIONS,
        description="A new events topic gets this many partitions, or by default as many as the state table.",
    )
    replication: int | None = Field(
        None,
        ge=1,
        description="New topics get this many replicas, or by default one for each broker, up to 3. With 3 or more, "
        "min.insync.replicas is 2.",
    )
    inputs: Annotated[dict[TopicName, str], BeforeValidator(_pairs)] = Field(
        {},
        description="Workers also read these topics. Write each as TOPIC or TOPIC=CLUSTER, and give every worker the "
        "same.",
    )

    cluster: str = Field(
        "default",
        min_length=1,
        max_length=253,
        description="This is the cluster's name, wherever an event or a --context does not give one.",
    )
    rules: Items = Field([], description="statusflow loads your own rules and signatures from these files or folders.")
    labels: Items = Field(
        list(Policy.labels), description="These labels are copied into each record. A * is a wildcard."
    )
    retention: Seconds = Field(
        Policy.retention,
        gt=0,
        description="Deleted objects, and objects whose owner is unknown, are remembered for this long.",
    )
    stuck_after: Seconds = Field(
        Policy.stuck_after, description="A workload is stuck once it has waited for this long. 0 means never."
    )
    stuck_after_by_kind: Annotated[dict[str, Seconds], BeforeValidator(_pairs)] = Field(
        {}, description="This overrides --stuck-after for one kind. Write KIND=DURATION or GROUP/KIND=DURATION."
    )
    flapping_count: int = Field(
        Policy.flapping_count,
        ge=2,
        le=100,
        description="A workload is flapping once it has become Degraded this many times within the flapping window.",
    )
    flapping_window: Seconds = Field(
        Policy.flapping_window,
        gt=0,
        description="Flapping is counted within this time, and ends after a calm period of the same length.",
    )
    warning_after: Seconds = Field(
        Durations.warning_after,
        description="A state must last this long before a Warning Event explains it, or an error makes a workload "
        "Degraded.",
    )
    outage_after: Seconds = Field(
        Durations.outage_after,
        description="A workload that was up has an outage once it has had no ready replica for this long.",
    )
    terminating_after: Seconds = Field(
        Durations.terminating_after,
        description="A Pod is stuck terminating once it is this long past its deletionTimestamp.",
    )
    sidecar_after: Seconds = Field(
        Durations.sidecar_after,
        description="A proxy container may keep running for this long after a job's work has ended.",
    )
    proxies: Items = Field(
        list(Policy.proxies), description="The containers with these names count as proxies for --sidecar-after."
    )
    node_join_time: Seconds = Field(
        Durations.node_join_time, description="A new Node may take this long to become ready."
    )
    restart_window: Seconds = Field(
        Durations.restart_window,
        description="A Pod's replacement that fails within this time counts as a restart loop. A cause is also kept "
        "for this long after nothing shows it any more.",
    )
    crash_interval: Seconds = Field(
        Durations.crash_interval, description="A workload gets at most one container.failed event in this time."
    )
    mismatch_after: Seconds = Field(
        Durations.mismatch_after,
        description="A scheduler, a queue or an operator may take this long to act before that is reported.",
    )
    gpus_lost_after: Seconds = Field(
        Durations.gpus_lost_after, description="A Node may lack GPUs that it had for this long before that is reported."
    )

    direct: bool = Field(
        False, description="The command reads a cluster through the kubeconfig instead of reading Kafka."
    )
    kubeconfig: Path | None = Field(
        None,
        description="statusflow logs in with this kubeconfig. Without it, it tries KUBECONFIG, ~/.kube/config and "
        "then the Pod's service account.",
    )
    contexts: Items = Field(
        [], description="statusflow watches these kubeconfig contexts instead of the current one. Each names a cluster."
    )
    namespaces: Items = Field([], description="statusflow watches only these namespaces. By default it watches all.")
    selector: str | None = Field(
        None, description="Only the workloads that match this label selector get a status. Write it as for kubectl."
    )
    kinds: Items = Field(
        [],
        description="statusflow watches only these kinds, each given as KIND or KIND.GROUP. By default it watches "
        "every kind that it or one of your rules knows.",
    )
    all_kinds: bool = Field(False, description="statusflow also watches every custom kind that has a status.")
    logs: Logs | None = Field(
        None,
        description="This says how much is kept of a failed container's log: off, signature or line. The default is "
        "line for your own terminal, and signature for everything that is stored or sent.",
    )
    watch_secret_metadata: bool = Field(
        False,
        description="statusflow watches the metadata of Secrets, so that it can name one that changed. Kubernetes can "
        "only allow that together with the Secrets' data.",
    )
    replace_cluster: Items = Field(
        [],
        description="This code lets a new cluster take over the name of an old one. `collect` prints the code when it "
        "refuses the new cluster, and it works only once.",
    )

    cloudpods: bool = Field(
        False, description="The command reads Cloudpods instead of Kubernetes. It logs in with climc's OS_* variables."
    )
    cloudpods_scope: Literal["system", "domain", "project"] = Field(
        "system",
        description="With system, everyone's llms are read. With domain or project, only those of the login's own are.",
    )
    cloudpods_ca_file: Path | None = Field(
        None, description="The certificates of Cloudpods are checked against this CA instead of the system's."
    )
    cloudpods_interval: Seconds = Field(
        10,
        ge=0.1,
        le=30,
        description="statusflow pauses for this long between two readings of Cloudpods. The most is 30s.",
    )

    hold: Seconds = Field(
        60,
        description="A problem must last this long before it is notified, and a recovery must last this long to count.",
    )
    failure_lasts: Seconds = Field(
        3600,
        gt=0,
        description="The alert for a failed run stays open for this long. Another workload can join its incident for "
        "the same time.",
    )
    team_label: str = Field(
        "team", min_length=1, description="This label names a workload's team. It must be among the --labels."
    )
    page_url: str | None = Field(
        None,
        pattern=_HTTP_ADDRESS,
        description="Links in notifications point to the status page at this address. A `serve` on loopback uses its "
        "own by default.",
    )
    alertmanagers: Items = Field([], description="The Alertmanagers at these URLs get every incident.")
    slack_url: SecretStr | None = Field(None, description="This Slack webhook gets every incident.")
    apprise_url: SecretStr | None = Field(None, description="The service at this Apprise URL gets every incident.")
    receivers: dict[str, dict[str, Any]] = Field(
        {}, description="This table defines the receivers of notifications. Set it in the TOML file."
    )
    routes: list[dict[str, Any]] = Field(
        [], description="This list says which receiver gets which incidents. Set it in the TOML file."
    )
    state: Path | None = Field(
        None,
        description="This SQLite file records which notifications were sent. By default a Kafka topic does, or with "
        "--direct a file in your state folder.",
    )

    stale_after: Seconds = Field(60, gt=0, description="A cluster's data counts as out of date once it is this old.")
    history: SecretStr | None = Field(
        None,
        description="This SQLite file or PostgreSQL URL holds the history. `live` and `replay` take it only as a flag.",
    )
    history_retention: Seconds = Field(90 * 86400, gt=0, description="The history keeps an event for this long.")
    server: str | None = Field(
        None,
        pattern=_HTTP_ADDRESS,
        description="Questions about the past go to the `serve` at this address, or by default to 127.0.0.1:8080. If "
        "you set it and name neither Kafka nor --direct, questions about the present go there too.",
    )

    host: str = Field(
        "127.0.0.1", description="The command listens on this address. An empty one means every IPv4 and IPv6 address."
    )
    port: int | None = Field(
        None,
        ge=0,
        le=65535,
        description="The command listens on this port, and 0 takes a free one. By default `run` uses 6066, `collect` "
        "6067, `notify` 6068 and `serve` 8080.",
    )
    session_timeout: Seconds = Field(
        10,
        ge=6,
        le=300,
        description="Kafka waits this long for a silent worker or `notify` before it gives the work to another.",
    )
    turn_interval: Seconds = Field(
        0.2,
        le=5,
        description="A worker that has caught up takes new input this often. A shorter time lowers latency and uses "
        "more CPU. The most is 5s.",
    )
    tick_interval: Seconds = Field(
        5, ge=0.1, description="A worker checks its timers, and repairs stale writes, this often."
    )
    max_internal_errors: int = Field(
        100,
        ge=0,
        description="A worker stops once its own code has failed on more than this many objects in 10 minutes. 0 "
        "means never.",
    )
    metrics_interval: Seconds = Field(
        30, ge=0.1, description="A worker writes its counts to the metrics topic this often."
    )
    metrics_namespaces: bool = Field(False, description="The fleet's gauges get a namespace label.")
    metrics_unhealthy_roots: bool = Field(
        False, description="Each unhealthy workload gets a series of its own, in statusflow_top_unhealthy."
    )
    token: SecretStr | None = Field(
        None, description="`serve` requires this bearer token, and the commands that ask a `serve` send it."
    )
    token_file: Path | None = Field(None, description="statusflow reads the bearer token of `serve` from this file.")
    access: Path | None = Field(
        None, description="This TOML file lists more tokens and proxy groups, and says what each may see."
    )
    allow_unauthenticated: bool = Field(False, description="`serve` may listen beyond loopback without a token.")
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(_upper)] = Field(
        "INFO", description="The log level is DEBUG, INFO, WARNING or ERROR. DEBUG adds the logs of Faust and aiokafka."
    )

    @model_validator(mode="after")
    def _credentials_are_used(self) -> Self:
        """Credentials that are silently ignored would let a user believe in a protection that is off."""
        sasl, tls = self.security_protocol.startswith("SASL"), self.security_protocol.endswith("SSL")
        is_oauth, is_msk = (self.sasl_mechanism == name for name in ("OAUTHBEARER", "AWS_MSK_IAM"))
        if is_msk and not (sasl and tls and self.aws_region and not self.sasl_username):
            raise ValueError("AWS_MSK_IAM needs --security-protocol SASL_SSL and --aws-region, and takes no user")
        if is_oauth and not sasl:
            raise ValueError("OAUTHBEARER needs --security-protocol SASL_SSL or SASL_PLAINTEXT")
        if is_oauth and not self.oauth_token_url:
            raise ValueError("OAUTHBEARER needs --oauth-token-url")
        if (self.oauth_token_url or self.oauth_scope or self.oauth_audience or self.sasl_extensions) and not is_oauth:
            raise ValueError("the --oauth flags and --sasl-extensions need --sasl-mechanism OAUTHBEARER")
        if sasl and not is_msk and not (self.sasl_username and (self.sasl_password or self.sasl_password_file)):
            raise ValueError("SASL needs --sasl-username, and STATUSFLOW_SASL_PASSWORD or --sasl-password-file")
        if self.sasl_username and not sasl:
            raise ValueError("--sasl-username needs --security-protocol SASL_SSL or SASL_PLAINTEXT")
        if (self.ssl_ca_file or self.ssl_cert_file) and not tls:
            raise ValueError("certificates need --security-protocol SSL or SASL_SSL")
        if self.ssl_key_file and not self.ssl_cert_file:
            raise ValueError("--ssl-key-file needs --ssl-cert-file")
        return self

    @property
    def logs_in_by_token(self) -> bool:
        return self.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM")

    def for_a_terminal(self) -> Self:
        """A person who reads a cluster with their own credentials sees a log's line, unless they chose otherwise."""
        return self.model_copy(update={"logs": self.logs or "line"})

    def port_or(self, default: int) -> int:
        """Each command that listens has a default of its own."""
        return default if self.port is None else self.port

    def policy(self) -> Policy:
        return Policy(
            labels=tuple(self.labels),
            retention=self.retention,
            stuck_after=self.stuck_after,
            stuck_after_by_kind=self.stuck_after_by_kind,
            flapping_count=self.flapping_count,
            flapping_window=self.flapping_window,
            durations=Durations(**{field.name: getattr(self, field.name) for field in fields(Durations)}),
            proxies=tuple(self.proxies),
        )


def written_default(name: str) -> str:
    """Gives a setting's default as a user would type it, or an empty text if it has none."""
    field = Settings.model_fields[name]
    if field.annotation is float:
        return written_duration(field.default)
    if isinstance(field.default, list | dict):
        return ", ".join(field.default)
    return "" if field.default is None else json.dumps(field.default).strip('"')


_SINGULAR_FLAGS = {
    "alertmanagers": "--alertmanager",
    "inputs": "--input",
    "contexts": "--context",
    "namespaces": "--namespace",
    "kinds": "--kind",
}


def flag_of(name: str) -> str:
    return _SINGULAR_FLAGS.get(name, f"--{name.replace('_', '-')}")


def load(config: str | os.PathLike[str] | None = None, **flags: Any) -> Settings:
    """`flags` that are None were not given. `config` defaults to STATUSFLOW_CONFIG."""
    path = config or os.environ.get("STATUSFLOW_CONFIG")
    given = {name: value for name, value in flags.items() if value is not None}
    variables = EnvSettingsSource(Settings)()
    if "://" in variables.get("port", ""):
        variables["port"] = None  # Kubernetes sets STATUSFLOW_PORT=tcp://... for a Service called statusflow
    try:
        return Settings(**{**(_read_settings(Path(path)) if path else {}), **variables, **given})
    except ValidationError as error:
        sources = {name: f"STATUSFLOW_{name.upper()}" for name in variables}
        sources |= {name: flag_of(name) for name in given}
        raise UsageError(_describe(error, sources, path)) from None


def _describe(error: ValidationError, sources: dict[str, str], file: object) -> str:
    """Says which setting is wrong and why. Pydantic's own text would quote the value, which may be a password.

    `sources` has the flag or the variable that gave each setting. Any other setting came from the file.
    """
    problem = error.errors()[0]
    text = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return text
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        near = difflib.get_close_matches(name, Settings.model_fields, 1)
        text = f"no such setting. Did you mean {near[0]}?" if near else "no such setting"
    elif problem["type"] == "less_than_equal" and Settings.model_fields[name].annotation is float:
        text = f"at most {written_duration(problem['ctx']['le'])}. A number with no unit is seconds"
    elif name == "bootstrap_servers":
        text = "write host:port, with commas between several"
    elif name in ("page_url", "server", "oauth_token_url"):
        text = "write an address such as https://status.example.com"
    return f"{sources.get(name, f'{file}: {name}')}: {text}"


def misspelt_variables() -> dict[str, str]:
    """Maps each misspelt variable to the name that was probably meant.

    An unknown variable cannot be an error, because Kubernetes sets STATUSFLOW_* variables for Services.
    """
    known = [name.upper() for name in (*Settings.model_fields, "config")]
    names = (name.removeprefix("STATUSFLOW_") for name in os.environ if name.startswith("STATUSFLOW_"))
    near = ((name, difflib.get_close_matches(name, known, 1, 0.8)) for name in names if name not in known)
    return {f"STATUSFLOW_{name}": f"STATUSFLOW_{matches[0]}" for name, matches in near if matches}


def _read_settings(path: Path) -> dict[str, Any]:
    return {name.replace("-", "_"): value for name, value in read_toml(path).items()}


def read_toml(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text_of(path.read_bytes()))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{path}: not a TOML file: {NOT_TEXT}: save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not a TOML file: {error}") from None


def read_secret(value: SecretStr | None, file: Path | None) -> str | None:
    """Reads a secret from its file if one is named, and otherwise from its variable."""
    if file is None:
        return value.get_secret_value() if value else None
    try:
        return text_of(file.read_bytes()).rstrip("\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{file}: {error.strerror if isinstance(error, OSError) else NOT_TEXT}") from None
