"""Asks an OAuth 2 issuer for tokens, for Kafka and for a kubeconfig. Calls block, and errors quote no secret."""

import base64
import re
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from http.client import HTTPException
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import quote_plus, urlencode, urlsplit

import msgspec

from statusflow._util.proxies import is_loopback, proxy_for

ANSWER_SECONDS = 6
_MAX_BYTES = 2**20

T = TypeVar("T")


class IssuerError(Exception):
    """The message names the cause."""


class Grant(msgspec.Struct):
    access_token: str = ""
    id_token: str = ""
    refresh_token: str = ""
    expires_in: float | None = None


class _Metadata(msgspec.Struct):
    token_endpoint: str


class _NoRedirect(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *_: Any) -> None:
        """Refuses redirects, because they would send the secret to another address."""


class Issuer:
    def __init__(self, ca_file: Path | None = None, ca_text: str | None = None) -> None:
        try:
            self._tls = ssl.create_default_context(cafile=ca_file, cadata=ca_text)
        except (OSError, TypeError):
            raise IssuerError(f"{ca_file or 'the CA of the issuer'}: cannot be read as a PEM certificate") from None

    def token_url(self, issuer: str) -> str:
        request = _request(f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        return self._ask(request, _Metadata).token_endpoint

    def grant(self, url: str, client: tuple[str, str], fields: Mapping[str, str | None]) -> Grant:
        """`client` is an id and a secret. The secret of a public client is empty."""
        request, form = _request(url), {name: value for name, value in fields.items() if value}
        if client[1]:
            pair = ":".join(map(quote_plus, client))  # RFC 6749, 2.3.1
            request.add_header("Authorization", f"Basic {base64.b64encode(pair.encode()).decode()}")
        else:
            form["client_id"] = client[0]
        request.data = urlencode(form).encode()
        return self._ask(request, Grant)

    def _ask(self, request: urllib.request.Request, type: type[T]) -> T:
        proxy, issuer = proxy_for(request.full_url), f"the issuer {request.host}"
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({request.type: proxy} if proxy else {}),
            urllib.request.HTTPSHandler(context=self._tls),
            _NoRedirect(),
        )
        try:
            with opener.open(request, timeout=ANSWER_SECONDS) as response:
                return msgspec.json.decode(response.read(_MAX_BYTES), type=type, strict=False)
        except urllib.error.HTTPError as refusal:
            code = re.search(rb'"error"\s*:\s*"([a-z_]{1,40})"', refusal.read(_MAX_BYTES))
            raise IssuerError(f"{issuer} answered {refusal.code}{f' {code[1].decode()}' if code else ''}") from None
        except OSError as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, ssl.SSLCertVerificationError):
                raise IssuerError(f"{issuer} has a certificate that is not trusted ({cause.verify_message})") from None
            raise IssuerError(f"{issuer} cannot be reached: {getattr(cause, 'strerror', None) or cause}") from None
        except (ValueError, HTTPException):
            raise IssuerError(f"{issuer} does not answer as OAuth 2 asks") from None


def _request(url: str) -> urllib.request.Request:
    parts = urlsplit(url)
    if parts.username or not (parts.scheme == "https" or (parts.scheme == "http" and is_loopback(parts.hostname))):
        raise IssuerError("an issuer's address must begin with https://, and hold no user")
    return urllib.request.Request(url, headers={"Accept": "application/json"})


def expiry_of(token: str) -> float | None:
    """Gives the expiry time if the token is a JWT that has one. It is up to the server to check the signature."""
    try:
        return float(msgspec.json.decode(base64.urlsafe_b64decode(f"{token.split('.')[1]}=="))["exp"])
    except (LookupError, ValueError, TypeError):
        return None
