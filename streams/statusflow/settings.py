"""Settings come from flags, then STATUSFLOW_* variables, then a TOML file.

One model holds them all, so that one file serves every command. Each command offers the flags that concern it.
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
    """Raises `ValueError`."""
    if not 0 <= (seconds := float(_seconds(value))) < float("inf"):
        raise ValueError("a duration cannot be negative or endless")
    return seconds


def written_duration(seconds: float) -> str:
    """In the largest unit that holds it whole."""
    unit = next((unit for unit in "dhms" if seconds % _UNITS[unit] == 0), "ms")
    return f"{seconds / _UNITS[unit]:g}{unit}"


def _items(value: Any) -> Any:
    """A list, or its items in one text with commas between."""
    if isinstance(value, str) and value.lstrip().startswith('["'):
        return json.loads(value)
    texts = [value] if isinstance(value, str) else value
    if not isinstance(texts, list | tuple) or not all(isinstance(text, str) for text in texts):
        return value
    return [item.strip() for text in texts for item in text.split(",") if item.strip()]


def _pairs(value: Any) -> Any:
    """A table, or `name=value` items."""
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
        ["127.0.0.1:9092"], min_length=1, description="Kafka brokers, as host:port."
    )
    prefix: TopicName = Field("statusflow", description="Starts the name of each topic, and names the workers' group.")
    security_protocol: Annotated[Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"], BeforeValidator(_upper)] = (
        Field("PLAINTEXT", description="PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL.")
    )
    sasl_mechanism: Annotated[Mechanism, BeforeValidator(_upper)] = Field(
        "PLAIN", description="PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM."
    )
    sasl_username: str | None = Field(None, description="The SASL user; with OAUTHBEARER, the client id.")
    sasl_password: SecretStr | None = Field(None, description="Its password. There is no flag, which `ps` would show.")
    sasl_password_file: Path | None = Field(None, description="A file that holds the password.")
    sasl_extensions: Annotated[dict[str, str], BeforeValidator(_pairs)] = Field(
        {}, description="With OAUTHBEARER, what to send beside the token, as NAME=VALUE."
    )
    oauth_token_url: str | None = Field(None, pattern=r"^https?://\S+$", description="The issuer's token endpoint.")
    oauth_scope: str | None = Field(None, description="The scopes to ask it for, with spaces between.")
    oauth_audience: str | None = Field(None, description="The audience to ask it for.")
    oauth_ca_file: Path | None = Field(None, description="The CA that signed it, if the system does not trust it.")
    aws_region: str | None = Field(None, description="With AWS_MSK_IAM, the region of the brokers.")
    ssl_ca_file: Path | None = Field(
        None, description="The CA that signed the brokers, if the system does not trust it."
    )
    ssl_cert_file: Path | None = Field(None, description="The client certificate for mutual TLS (PEM).")
    ssl_key_file: Path | None = Field(None, description="Its key, unless the certificate's file holds it.")
    ssl_key_password: SecretStr | None = Field(None, description="The key's password. There is no flag.")

    partitions: int | None = Field(
        None, ge=1, le=MAX_PARTITIONS, description="Of a new table, else 8. `repartition` changes it later."
    )
    input_partitions: int | None = Field(
        None, ge=1, le=MAX_PARTITIONS, description="Of a new events topic. Else as the table."
    )
    replication: int | None = Field(None, ge=1, description="Of new topics. Else the number of brokers, up to 3.")
    inputs: Annotated[dict[TopicName, str], BeforeValidator(_pairs)] = Field(
        {}, description="More topics to read, each as TOPIC or TOPIC=CLUSTER."
    )

    cluster: str = Field("default", min_length=1, max_length=253, description="For events that name no cluster.")
    rules: Items = Field([], description="Files or folders with your own rules.")
    labels: Items = Field(list(Policy.labels), description="Labels to copy into records; * is a wildcard.")
    retention: Seconds = Field(Policy.retention, gt=0, description="How long deleted objects are remembered.")
    stuck_after: Seconds = Field(Policy.stuck_after, description="When a waiting root is stuck; 0 for never.")
    stuck_after_by_kind: Annotated[dict[str, Seconds], BeforeValidator(_pairs)] = Field(
        {}, description="The same for one kind, as KIND=DURATION or GROUP/KIND=DURATION."
    )
    flapping_count: int = Field(
        Policy.flapping_count, ge=2, le=100, description="Entries into Degraded that are flapping."
    )
    flapping_window: Seconds = Field(Policy.flapping_window, gt=0, description="The time within which they count.")
    warning_after: Seconds = Field(
        Durations.warning_after,
        description="How long a state must last before an Event explains it, or an error counts.",
    )
    outage_after: Seconds = Field(
        Durations.outage_after, description="How long a root that was up may have no ready replica."
    )
    terminating_after: Seconds = Field(
        Durations.terminating_after, description="How long past its deletionTimestamp a Pod is stuck."
    )
    sidecar_after: Seconds = Field(Durations.sidecar_after, description="How long proxies may outlive a job's work.")
    proxies: Items = Field(list(Policy.proxies), description="The names of the containers that are such proxies.")
    node_join_time: Seconds = Field(Durations.node_join_time, description="How long a new Node may take to be ready.")
    restart_window: Seconds = Field(
        Durations.restart_window, description="How soon a Pod's replacement must fail for that to be a loop."
    )
    crash_interval: Seconds = Field(
        Durations.crash_interval, description="The least time between one root's container.failed events."
    )
    mismatch_after: Seconds = Field(
        Durations.mismatch_after, description="How long a scheduler, a queue or an operator may take to act."
    )
    gpus_lost_after: Seconds = Field(
        Durations.gpus_lost_after, description="How long a Node may lack GPUs that it had."
    )

    direct: bool = Field(False, description="Read a cluster through the kubeconfig, in place of Kafka.")
    kubeconfig: Path | None = Field(None, description="Else KUBECONFIG, ~/.kube/config or the Pod's own account.")
    contexts: Items = Field([], description="Kubeconfig contexts to watch; each is a cluster of that name.")
    namespaces: Items = Field([], description="Namespaces to watch. Else all.")
    selector: str | None = Field(None, description="A label selector that chooses roots, as for kubectl.")
    kinds: Items = Field([], description="Kinds to watch, as KIND or KIND.GROUP. Else all with a resolver or rule.")
    all_kinds: bool = Field(False, description="Watch all with a resolver or rule, and each custom kind with a status.")
    logs: Logs | None = Field(
        None,
        description="What is taken from a failed container's log: off, signature or line. Else the line for your own "
        "terminal, and the signature for all that is stored or sent.",
    )
    watch_secret_metadata: bool = Field(
        False, description="Watch the metadata of Secrets, to name one that changed. The role must allow whole Secrets."
    )
    replace_cluster: Items = Field(
        [], description="Lets a new cluster take over a name. The refusal gives the code, which works only once."
    )

    cloudpods: bool = Field(False, description="Read Cloudpods in place of Kubernetes, with climc's OS_* variables.")
    cloudpods_scope: Literal["system", "domain", "project"] = Field(
        "system", description="Whose llms are read: everyone's, or those of the login's domain or project."
    )
    cloudpods_ca_file: Path | None = Field(
        None, description="The CA that signed Cloudpods' servers, if the system does not trust it."
    )
    cloudpods_interval: Seconds = Field(
        10, ge=0.1, le=30, description="The pause between two readings of Cloudpods, up to 30s."
    )

    hold: Seconds = Field(60, description="How long trouble must last to be told, and a recovery to be believed.")
    failure_lasts: Seconds = Field(3600, gt=0, description="How long the alert of a failure lasts.")
    team_label: str = Field("team", min_length=1, description="The label that names a root's team.")
    page_url: str | None = Field(
        None, pattern=_HTTP_ADDRESS, description="Where people reach the status page, for links."
    )
    alertmanagers: Items = Field([], description="Alertmanagers that get every incident, each as a URL.")
    slack_url: SecretStr | None = Field(None, description="A Slack webhook that gets every incident. There is no flag.")
    apprise_url: SecretStr | None = Field(None, description="The same for any service that Apprise knows.")
    receivers: dict[str, dict[str, Any]] = Field({}, description="Who can be told. Only in the file.")
    routes: list[dict[str, Any]] = Field([], description="Who is told of what. Only in the file.")
    state: Path | None = Field(None, description="A file that keeps what was told, in place of a topic.")

    stale_after: Seconds = Field(60, gt=0, description="The age at which a cluster's data counts as out of date.")
    history: SecretStr | None = Field(None, description="A SQLite file or PostgreSQL URL that keeps every event.")
    history_retention: Seconds = Field(90 * 86400, gt=0, description="How long the history keeps an event.")
    server: str | None = Field(
        None,
        pattern=_HTTP_ADDRESS,
        description="A `serve` to ask about the past (else 127.0.0.1:8080), and the present if no Kafka is named.",
    )

    host: str = Field("127.0.0.1", description="The address to listen on; empty for every IPv4 and IPv6 address.")
    port: int | None = Field(None, ge=0, le=65535, description="The port to listen on; 0 takes a free one.")
    session_timeout: Seconds = Field(10, ge=6, le=300, description="How long the group waits for a silent worker.")
    turn_interval: Seconds = Field(
        0.2,
        le=5,
        description="How often a worker that has caught up takes input, up to 5s. Less is quicker, for more CPU.",
    )
    tick_interval: Seconds = Field(5, ge=0.1, description="How often timers are checked.")
    max_internal_errors: int = Field(
        100, ge=0, description="A worker stops once it has itself failed on more objects in 10 minutes; 0 for never."
    )
    metrics_interval: Seconds = Field(30, ge=0.1, description="How often counts go to the metrics topic.")
    metrics_namespaces: bool = Field(False, description="Add a namespace label to the fleet's gauges.")
    metrics_unhealthy_roots: bool = Field(False, description="Export a series for each unhealthy top.")
    token: SecretStr | None = Field(None, description="The bearer token that `serve` asks for. There is no flag.")
    token_file: Path | None = Field(None, description="A file that holds the bearer token of `serve`.")
    access: Path | None = Field(None, description="A TOML file of tokens and proxy groups, and what each may see.")
    allow_unauthenticated: bool = Field(False, description="Let `serve` listen beyond loopback without a token.")
    log_level: Annotated[Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(_upper)] = Field(
        "INFO", description="DEBUG, INFO, WARNING or ERROR."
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
    """As a user would type it. Empty if there is none."""
    field = Settings.model_fields[name]
    if field.annotation is float:
        return written_duration(field.default)
    if isinstance(field.default, list | dict):
        return ", ".join(field.default)
    return "" if field.default is None else json.dumps(field.default).strip('"')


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
        # Pydantic's own text would quote the value, which may be a password.
        problem = error.errors()[0]
        text = (
            "no such setting" if problem["type"] == "extra_forbidden" else problem["msg"].removeprefix("Value error, ")
        )
        if not problem["loc"]:
            raise UsageError(text) from None
        name = str(problem["loc"][0])
        if problem["type"] == "extra_forbidden" and (near := difflib.get_close_matches(name, Settings.model_fields, 1)):
            text += f". Did you mean {near[0]}?"
        if problem["type"] == "less_than_equal" and Settings.model_fields[name].annotation is float:
            text = f"at most {written_duration(problem['ctx']['le'])}. A number with no unit is seconds"
        if name == "bootstrap_servers":
            text = "write host:port, with commas between several"
        if name in ("page_url", "server", "oauth_token_url"):
            text = "write an address such as https://status.example.com"
        if name in given:
            raise UsageError(f"--{name.replace('_', '-')}: {text}") from None
        raise UsageError(
            f"{f'STATUSFLOW_{name.upper()}' if name in variables else f'{path}: {name}'}: {text}"
        ) from None


def misspelt_variables() -> dict[str, str]:
    """Each with the name that was likely meant. They cannot be refused: Kubernetes sets STATUSFLOW_* for Services."""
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
    """A secret from its file if one is named, else from its variable."""
    if file is None:
        return value.get_secret_value() if value else None
    try:
        return text_of(file.read_bytes()).rstrip("\n")
    except (OSError, UnicodeError) as error:
        raise UsageError(f"{file}: {error.strerror if isinstance(error, OSError) else NOT_TEXT}") from None
