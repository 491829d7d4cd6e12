"""Why a request to an API server failed."""

from collections import Counter
from enum import StrEnum

_ROUTINE_TRIES = 3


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
    OTHER_CLUSTER = "OtherCluster"


_BY_CODE = {
    400: Reason.BAD_REQUEST,
    401: Reason.UNAUTHORIZED,
    403: Reason.FORBIDDEN,
    404: Reason.NOT_SERVED,
    410: Reason.EXPIRED,
    429: Reason.THROTTLED,
}


class RequestFailure(Exception):
    """A request failed, and is worth another try sooner or later."""

    def __init__(self, reason: Reason, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.reason = reason
        self.message = message
        self.retry_after = retry_after

    @classmethod
    def of_status(cls, code: int, message: str, retry_after: float = 0) -> "RequestFailure":
        text = f"HTTP {code}: {message[:500]}" if message else f"HTTP {code}"
        return cls(_BY_CODE.get(code, Reason.SERVER_ERROR), text, retry_after)


class FailureStreak:
    """Counts failures in a row by their reason, because one 410 is routine after an outage of any length."""

    def __init__(self) -> None:
        self._counts = Counter[Reason]()

    def add(self, failure: RequestFailure) -> None:
        self._counts[failure.reason] += 1

    def end(self) -> None:
        self._counts.clear()

    def is_routine(self, failure: RequestFailure) -> bool:
        """A new CRD's first watch gets a 429, and any watch may get a 410. More than a few in a row are a problem."""
        return failure.reason in (Reason.EXPIRED, Reason.THROTTLED) and self._counts[failure.reason] <= _ROUTINE_TRIES


class LoginError(Exception):
    """No credentials could be obtained. The message names the cause, and quotes no secret."""
