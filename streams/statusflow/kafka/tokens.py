"""Tokens for SASL OAUTHBEARER: from an OIDC issuer by client credentials, or signed for Amazon MSK.

Each new connection asks for one. A broker ends a connection whose token has run out, and the client then makes another.
`token_login` reports what the broker made of each token.
"""

import asyncio
import bisect
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

from aiokafka import errors
from aiokafka.abc import AbstractTokenProvider

from statusflow._util import oauth
from statusflow._util.retries import Backoff
from statusflow.errors import UsageError
from statusflow.settings import Settings, read_secret

_RENEW_AT = 0.75
"""A token is renewed after this share of its life."""
_UNSTATED_SECONDS = 60
_PAUSE_SECONDS = 1

log = logging.getLogger(__name__)


class NoToken(errors.KafkaConnectionError):  # type: ignore[misc]
    """No token can be had. aiokafka takes this error for a broker that cannot be reached, and tries again."""


class Tokens(AbstractTokenProvider):  # type: ignore[misc]
    """Serves all clients of a process, on whichever thread they run."""

    def __init__(self, fetch: Callable[[], tuple[str, float]], extensions: dict[str, str]) -> None:
        """`fetch` blocks, and gives a token with the seconds that it lasts."""
        self._fetch, self._extensions = fetch, extensions
        self._lock = threading.Lock()
        self._token = self._trouble = ""
        self._fetched_at = self._renew_at = self._ends_at = 0.0
        self._is_refused = False
        self._last_login: Literal["accepted", "refused"] | None = None
        self._backoff = Backoff(_PAUSE_SECONDS)

    async def token(self) -> str:
        return await asyncio.to_thread(self._current)

    def note_accepted(self) -> None:
        self._last_login = "accepted"
        self._backoff.reset()

    async def note_refused(self, token: str) -> None:
        """A token can end before its time: it is revoked, or the issuer's keys or AWS's credentials are replaced."""
        await asyncio.to_thread(self._renew_early, token)

    def extensions(self) -> dict[str, str]:
        return self._extensions

    def _current(self) -> str:
        with self._lock:
            if time.time() >= self._renew_at:
                self._renew()
            if time.time() >= self._ends_at:
                raise NoToken(self._trouble or "the token had run out when it came")
            return self._token

    def _renew_early(self, refused: str) -> None:
        with self._lock:
            if refused == self._token and not self._is_refused:
                if self._last_login == "accepted":
                    log.warning("Kafka has refused the token, so a new one is fetched")
                # If several tokens in a row are refused, the settings are wrong, and asking faster will not help.
                wait = self._backoff.next_wait() if self._last_login == "refused" else 0
                self._renew_at = min(self._renew_at, self._fetched_at + wait)
                self._is_refused, self._last_login = True, "refused"

    def _renew(self) -> None:
        now = time.time()
        try:
            self._token, seconds = self._fetch()
        except (oauth.IssuerError, UsageError) as error:
            if self._token and str(error) != self._trouble:
                log.warning("Kafka's token cannot be renewed: %s", error)
            self._trouble, self._renew_at = str(error), time.time() + _PAUSE_SECONDS
        else:
            self._trouble, self._renew_at, self._ends_at = "", now + seconds * _RENEW_AT, now + seconds
            self._fetched_at, self._is_refused = now, False


_shared: dict[str, Tokens] = {}


def provider(settings: Settings) -> Tokens:
    secret = settings.sasl_password and settings.sasl_password.get_secret_value()
    key = repr((secret, [value for name, value in settings if name.startswith(("sasl_", "oauth_", "aws_"))]))
    if key not in _shared:
        fetch = _of_msk(settings) if settings.sasl_mechanism == "AWS_MSK_IAM" else partial(_of_issuer, settings)
        _shared[key] = Tokens(fetch, settings.sasl_extensions)
    return _shared[key]


def _of_issuer(settings: Settings) -> tuple[str, float]:
    client = settings.sasl_username or "", read_secret(settings.sasl_password, settings.sasl_password_file) or ""
    grant = {"grant_type": "client_credentials", "scope": settings.oauth_scope, "audience": settings.oauth_audience}
    answer = oauth.Issuer(settings.oauth_ca_file).grant(settings.oauth_token_url or "", client, grant)
    if not answer.access_token:
        raise oauth.IssuerError("the issuer's answer holds no access_token")
    stated = answer.expires_in or ((end := oauth.expiry_of(answer.access_token)) and end - time.time())
    return answer.access_token, stated or _UNSTATED_SECONDS


def _of_msk(settings: Settings) -> Callable[[], tuple[str, float]]:
    try:
        from aws_msk_iam_sasl_signer import MSKAuthTokenProvider as signer
        from botocore.credentials import CredentialProvider, RefreshableCredentials
        from botocore.exceptions import NoCredentialsError
        from botocore.session import Session
    except ImportError:
        raise UsageError("AWS_MSK_IAM needs AWS's signer: pip install '.[msk]'") from None

    class Fixed(CredentialProvider):  # type: ignore[misc]
        """The signer reads key, secret and session token one by one, between which the SDK might renew them."""

        def __init__(self, credentials: Any) -> None:
            self.load = credentials.get_frozen_credentials

    def sign() -> tuple[str, float]:
        try:
            if not (credentials := Session().get_credentials()):
                raise NoCredentialsError
            token, ends_at_ms = signer.generate_auth_token_from_credentials_provider(
                settings.aws_region, Fixed(credentials)
            )
        except Exception as error:  # botocore has many
            raise oauth.IssuerError(f"AWS's SDK gives no credentials to sign with ({type(error).__name__})") from None
        # The signer always says 15 minutes, but a signature ends with its credentials.
        seconds = int(ends_at_ms / 1000 - time.time())
        if isinstance(credentials, RefreshableCredentials):
            # They do not tell when they end, only whether that is within a given time.
            seconds = bisect.bisect_left(range(1, seconds + 1), True, key=credentials.refresh_needed)
        return token, seconds

    return sign
