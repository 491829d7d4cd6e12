"""Makes connections to PostgreSQL that survive a failover and work behind a pooler."""

import re
from typing import Any
from urllib.parse import unquote

import psycopg
import sqlalchemy as sql
from psycopg import pq
from psycopg.conninfo import conninfo_to_dict, make_conninfo
from sqlalchemy.engine import ExceptionContext

from statusflow.errors import UsageError

_CONNECT_SECONDS = 10

# libpq reads all but the login, in which it would misread a / or a lone % in the password and an @ in the user.
_URL = re.compile(r"postgres(?:ql)?(?:\+\w+)?://(?:(?P<user>[^:/]*)(?::(?P<password>[^@]*))?@)?(?P<rest>.*)", re.DOTALL)

# A password may hold a ? too. The query is known by a parameter of libpq, or by its place after a port and a database.
_PARAMETERS = "|".join(option.keyword.decode() for option in pq.Conninfo.get_defaults())
_QUERY = re.compile(rf"(?:\?(?:[^?]*&)?(?:{_PARAMETERS})|:\d+/[\w-]*\?\w+)=.*", re.DOTALL)
_ADDRESS = ("host", "hostaddr", "port", "service", "connect_timeout")


def parameters_of(url: str) -> dict[str, Any] | None:
    """Returns the URL's parameters as libpq reads them, or None if it is no URL of PostgreSQL."""
    url = _QUERY.sub(lambda query: query[0].replace("@", "%40"), url)  # an @ in the query ends no login
    if not (parts := _URL.fullmatch(url)):
        return None
    if "@" in parts["rest"].partition("?")[0]:
        raise UsageError("--history: write an @ in the password as %40")  # or its end would show, as the host
    login = {name: unquote(parts[name]) for name in ("user", "password") if parts[name]}
    try:
        return login | conninfo_to_dict(f"postgresql://{parts['rest']}")
    except (psycopg.ProgrammingError, UnicodeError):
        raise UsageError("--history: the URL is malformed, or has a parameter that PostgreSQL does not know") from None


def name_of(parameters: dict[str, Any]) -> str:
    """Returns a URL without the password, for use in messages."""
    hosts, ports = (parameters.get(name, "").split(",") for name in ("host", "port"))
    hosts = [f"[{host}]" if ":" in host else host for host in hosts]
    ports = ports if len(ports) == len(hosts) else ports[:1] * len(hosts)
    servers = ",".join(f"{host}:{port}" if port else host for host, port in zip(hosts, ports, strict=True))
    user = f"{parameters['user']}@" if "user" in parameters else ""
    return f"postgresql://{user}{servers}/{parameters.get('dbname', '')}"


def is_unreachable(parameters: dict[str, Any]) -> bool:
    """Tells whether no server answers, or the server is starting or stopping.

    A failed connection has no error code, so only this ping can tell an outage from a wrong password.
    """
    # A failed TLS handshake would look like no answer, so it asks without TLS, and therefore without the real login.
    address = {name: value for name, value in parameters.items() if name in _ADDRESS}
    stand_in = {"user": "statusflow-ping", "password": "none", "sslmode": "disable"}
    options = make_conninfo("", **{"connect_timeout": _CONNECT_SECONDS} | address | stand_in)
    return pq.PGconn.ping(options.encode()) in (pq.Ping.NO_RESPONSE, pq.Ping.REJECT)


def engine_for(parameters: dict[str, Any], *, writes: bool, silence: int) -> sql.Engine:
    """A connection is given up once the server has not acknowledged anything for `silence` seconds."""
    defaults = {
        "connect_timeout": _CONNECT_SECONDS,
        "tcp_user_timeout": silence * 1000,
        # A server that is lost while it works on a statement leaves nothing unacknowledged, unless it is probed.
        "keepalives_idle": 10,
        "keepalives_interval": 5,
        **({"target_session_attrs": "read-write"} if writes else {}),
    }
    # Behind a pooler each transaction may get another session, which lacks the statements that were prepared.
    arguments = defaults | parameters | {"prepare_threshold": None}
    engine = sql.create_engine("postgresql+psycopg://", pool_pre_ping=True, connect_args=arguments)

    @sql.event.listens_for(engine, "handle_error")
    def leave_a_standby(context: ExceptionContext) -> None:
        """This drops all connections of the pool, and new ones look for the primary again."""
        if isinstance(context.original_exception, psycopg.errors.ReadOnlySqlTransaction):
            context.is_disconnect = True

    return engine
