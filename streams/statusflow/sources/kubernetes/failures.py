"""Why a request to an API server failed."""

from enum import StrEnum

ROUTINE_TRIES = 3
"""So many 410s or 429s in a row are part of the protocol. More are trouble."""


class Reason(StrEnum):
    """The `reason` label of the error counter."""

    CREDENTIALS = "Credentials"
    UNAUTHORIZED = "Unauthorized"
    FORBIDDEN = "Forbidden"
    NOT_SERVED = "NotServed"
    BAD_REQUEST = "BadRequest"
    EXPIRED = "Expired"
    THROTTLED = "TooManyRequests"
    SERVER_ERROR = "ServerError"
    CONNECTION = "Connection"
    SILENT = "Silent"
    MALFORMED = "Malformed"
    REJECTED = "Rejected"


_BY_CODE = {
    400: Reason.BAD_REQUEST,
    401: Reason.UNAUTHORIZED,
    403: Reason.FORBIDDEN,
    404: Reason.NOT_SERVED,
    410: Reason.EXPIRED,
    429: Reason.THROTTLED,
}


class Failure(Exception):
    """Worth another try, sooner or later."""

    def __init__(self, reason: Reason, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_after = retry_after

    @classmethod
    def of_status(cls, code: int, message: str, retry_after: float = 0) -> "Failure":
        text = f"HTTP {code}: {message[:500]}" if message else f"HTTP {code}"
        return cls(_BY_CODE.get(code, Reason.SERVER_ERROR), text, retry_after)


class LoginError(Exception):
    """No credentials can be had. The message names the cause, and quotes no secret."""
