"""What passes between a process and the child that runs its scripts: MessagePack, after its length."""

import struct
from io import BufferedReader

import msgspec

from statusflow.custom_rules.verdicts import Limits, Subject
from statusflow.kinds.resolver import Verdict

_LENGTH = struct.Struct(">I")


class Request(msgspec.Struct, array_like=True, gc=False):
    number: int
    """Identifies the rule."""
    language: str
    script: bytes | None
    """The script is sent only the first time that this child runs the rule."""
    subject: Subject
    time: float
    limits: Limits


class Answer(msgspec.Struct, array_like=True, gc=False):
    verdict: Verdict
    overran: bool = False
    cpu_seconds: float = 0
    """The CPU time that the child has used since it started."""


def frame(message: object) -> bytes:
    packed = msgspec.msgpack.encode(message)
    return _LENGTH.pack(len(packed)) + packed


def read(stream: BufferedReader) -> bytes:
    """Raises EOFError once the other side is gone."""
    if len(head := stream.read(_LENGTH.size)) == _LENGTH.size:
        (length,) = _LENGTH.unpack(head)
        if len(packed := stream.read(length)) == length:
            return packed
    raise EOFError
