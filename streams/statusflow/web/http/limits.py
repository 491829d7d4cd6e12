"""Limits on the memory and time that clients may take from the server."""

from dataclasses import dataclass

CHUNK_BYTES = 64 * 1024
"""How much is written to a client before the server waits for it to read."""


@dataclass(frozen=True)
class ClientLimits:
    streams: int = 256
    keep_alive_seconds: float = 15
    stall_seconds: float = 60
    """A client that reads nothing for this long is dropped."""
    reply_bytes: int = 64 * 2**20
    """The most memory that all large replies may hold while they are being sent."""
    slow_seconds: float = 5
    """A client that has had this long to read its reply is dropped if another needs the room."""


USUAL_LIMITS = ClientLimits()
