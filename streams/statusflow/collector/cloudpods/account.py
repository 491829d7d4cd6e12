"""Where and as whom to log in, from the variables that climc, Cloudpods' own command line, reads."""

import hmac
import json
import logging
import os
import ssl
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from statusflow.errors import UsageError

_INTERFACES = ("internal", "public", "admin")
_ALGORITHM = "AWS4-HMAC-SHA256"
_LOCATION = "cn-beijing"
"""climc signs for this location wherever it runs."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Account:
    auth_url: str
    region: str
    zone: str
    interface: str
    project: str
    project_domain: str
    user: str
    user_domain: str
    access_key: str
    password: str = field(repr=False)
    secret_key: str = field(repr=False)
    token: str = field(repr=False)

    @classmethod
    def from_environment(cls) -> Self:
        """Raises `UsageError`, which quotes no value."""
        account = cls(
            auth_url=_variable("OS_AUTH_URL").rstrip("/"),
            region=_variable("OS_REGION_NAME"),
            zone=_variable("OS_ZONE_NAME"),
            interface=_variable("OS_ENDPOINT_TYPE").removesuffix("URL") or "internal",
            project=_variable("OS_PROJECT_NAME"),
            project_domain=_variable("OS_PROJECT_DOMAIN"),
            user=_variable("OS_USERNAME"),
            user_domain=_variable("OS_DOMAIN_NAME"),
            access_key=_variable("OS_ACCESS_KEY"),
            password=os.environ.get("OS_PASSWORD", "").rstrip("\r\n"),
            secret_key=_variable("OS_SECRET_KEY"),
            token=_variable("OS_AUTH_TOKEN"),
        )
        account._check()
        return account

    def _check(self) -> None:
        if not (is_http_address(self.auth_url) and self.auth_url.endswith("/v3")):
            raise UsageError(
                "--cloudpods needs OS_AUTH_URL, which must end in /v3 and hold no user name or password, "
                "as in https://cloudpods.example.com:30500/v3"
            )
        if self.interface not in _INTERFACES:
            raise UsageError("OS_ENDPOINT_TYPE must be internalURL, publicURL or adminURL")
        if self.access_key and not self.token:
            if not self.secret_key:
                raise UsageError("OS_ACCESS_KEY needs OS_SECRET_KEY")
        elif not (self.token or (self.user and self.password)):
            raise UsageError("--cloudpods needs OS_USERNAME and OS_PASSWORD, or OS_ACCESS_KEY and OS_SECRET_KEY")
        elif not self.project:
            raise UsageError("--cloudpods needs OS_PROJECT_NAME, because a login without a project has no rights")

    def login_request(self) -> dict[str, Any]:
        """As in climc, a token comes before an access key, and that before a password."""
        scope = {"project": _named(self.project, self.project_domain)}
        if self.token:
            return {"auth": {"identity": {"methods": ["token"], "token": {"id": self.token}}, "scope": scope}}
        if self.access_key:  # it belongs to one project
            return {"auth": {"identity": {"methods": ["aksk"], "access_key_secret": self._signed_request()}}}
        user = _named(self.user, self.user_domain) | {"password": self.password}
        return {"auth": {"identity": {"methods": ["password"], "password": {"user": user}}, "scope": scope}}

    def _signed_request(self) -> str:
        """Proves that we hold the secret key, by signing a text with the key that S3's Signature V4 derives from it."""
        now = datetime.now(UTC)
        scope = (f"{now:%Y%m%d}", _LOCATION, "s3", "aws4_request")
        text = f"{_ALGORITHM}\n{now:%Y%m%dT%H%M%SZ}\n{'/'.join(scope)}\nstatusflow"
        signature = os.fsencode(f"AWS4{self.secret_key}")
        for part in (*scope, text):
            signature = hmac.digest(signature, part.encode(), "sha256")
        signed = {"algorithm": _ALGORITHM, "access_key": self.access_key, "signature": signature.hex(), "request": text}
        return json.dumps(signed | {"location": _LOCATION, "sign_date": f"{now:%Y-%m-%dT%H:%M:%SZ}"})

    @property
    def secrets(self) -> list[str]:
        """Gives each secret as it is and as JSON writes it, since a server's error may quote the request."""
        given = filter(None, (self.password, self.secret_key, self.token))
        return [form for secret in given for form in (secret, json.dumps(secret)[1:-1])]


def is_http_address(url: str) -> bool:
    """An address with a user is refused, because addresses are logged and stored."""
    try:
        parts = urlsplit(url)
    except ValueError:
        return False
    return parts.scheme in ("http", "https") and bool(parts.hostname) and "@" not in url


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    """Raises `UsageError`."""
    try:
        context = ssl.create_default_context(cafile=ca_file)
    except OSError:
        raise UsageError(f"{ca_file}: cannot be read as a PEM certificate") from None
    if certificate := _variable("YUNION_CERT_FILE"):
        try:
            context.load_cert_chain(certificate, _variable("YUNION_KEY_FILE") or None, password="")
        except OSError:
            raise UsageError("YUNION_CERT_FILE and YUNION_KEY_FILE are not a PEM certificate and its key") from None
    # Cloudpods includes this variable in those that it prints for its administrator, so a CA must override it.
    if not ca_file and _variable("YUNION_INSECURE").lower() == "true":
        log.warning("YUNION_INSECURE is set, so Cloudpods' certificates are not checked. Give --cloudpods-ca-file")
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context


def _variable(name: str) -> str:
    """A value from a Secret or from a file with CRLF often ends in a line break."""
    return os.environ.get(name, "").strip()


def _named(name: str, domain: str) -> dict[str, Any]:
    return {"name": name, "domain": {"name": domain}} if domain else {"name": name}
