"""Makes aiokafka notice that a broker has refused a token, and tell `Tokens`, which then gets another.

A broker refuses in one of two ways. It may fail the login at once. Or, as Apache Kafka does, it answers with a
challenge that holds the error, and fails the login when the client has acknowledged that (RFC 7628, 3.2.2 and 3.2.3).
aiokafka mistakes such a challenge for a success, and in neither case does it tell the token's provider.
"""

from typing import Any

from aiokafka import conn, errors

from statusflow.kafka.tokens import Tokens

_ACKNOWLEDGEMENT = b"\x01"


class TokenRefused(errors.KafkaConnectionError):  # type: ignore[misc]
    """The broker refused the token. aiokafka takes this error for a broker that cannot be reached, and tries again."""


class _TokenExchange(conn.OAuthAuthenticator):  # type: ignore[misc]
    """One connection's exchange. It stands in as the provider, to learn which token was sent."""

    def __init__(self, tokens: Tokens) -> None:
        super().__init__(sasl_oauth_token_provider=self)
        self.tokens, self.extensions = tokens, tokens.extensions
        self.sent = ""

    async def token(self) -> str:
        self.sent = await self.tokens.token()
        return self.sent

    async def step(self, payload: bytes | None) -> Any:
        return (_ACKNOWLEDGEMENT, True) if payload else await super().step(payload)


class _Connection(conn.AIOKafkaConnection):  # type: ignore[misc]
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        provider = options.get("sasl_oauth_token_provider")
        # Other clients in this process, of a program that imports statusflow, stay as they are.
        self._login = _TokenExchange(provider) if isinstance(provider, Tokens) else None

    def authenticator_oauth(self) -> Any:
        return self._login or super().authenticator_oauth()

    async def connect(self) -> Any:
        if not (login := self._login):
            return await super().connect()
        try:
            streams = await super().connect()
        except errors.SaslAuthenticationFailed:
            await login.tokens.note_refused(login.sent)
            # The broker's own text may quote the token.
            raise TokenRefused("the broker refuses the token") from None
        login.tokens.note_accepted()
        return streams


def install() -> None:
    """Patches aiokafka, because its clients take no connection class as an argument."""
    conn.AIOKafkaConnection = _Connection
