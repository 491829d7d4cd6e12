"""Encodes facts and rows for storage. The first byte of each is its format version.

A fact is the version followed by MessagePack. A row is the version, a compression flag, an offset of 8 bytes and
MessagePack, which is compressed with zstd if the flag is set.

A child's facts, a rule's parts and a rule's state are stored by name. So a rule, a part or a field with a default can
be added or removed without a new format. The structs around them, in `facts`, `rows` and `versions`, are stored as
arrays to save space. They can only gain a field with a default at the end. Any other change needs a new version, a
conversion in `worker/migrations`, and a fixture in tests/data/formats.
"""

import struct
from collections.abc import Callable
from typing import Any, TypeVar

import cramjam
import msgspec

from statusflow.engine.state.facts import Fact, Tick
from statusflow.engine.state.rows import Row
from statusflow.errors import StatusflowError
from statusflow.model.texts import MAX_TEXT_BYTES, clip

FORMAT = 3

SEAL = b"\xffThis generation of the table was converted into a later one."
"""The last record of a converted changelog. No release can read it as a row, so it stops any returning worker."""

_FACT_HEAD = bytes([FORMAT])
_ROW_HEAD = struct.Struct(">B?q")
# A large status row holds its record twice or more, once for each event in its outbox.
_COMPRESS_ABOVE = 4096

T = TypeVar("T")

pack = msgspec.msgpack.Encoder().encode
_fact = msgspec.msgpack.Decoder(Fact | Tick).decode
_row = msgspec.msgpack.Decoder(Row).decode


class FormatError(StatusflowError):
    """Stored bytes that this release cannot read. Skipping them would lose changes, so the worker stops."""


def pack_clipped(value: object) -> bytes:
    """Returns the value as MessagePack, with every text in it cut to the limit."""
    packed = pack(value)
    return packed if len(packed) <= MAX_TEXT_BYTES else pack(_clipped(msgspec.msgpack.decode(packed)))


def clipped(value: T) -> T:
    return msgspec.msgpack.decode(pack_clipped(value), type=type(value))


def _clipped(value: Any) -> Any:
    if isinstance(value, list):
        return [_clipped(item) for item in value]
    if isinstance(value, dict):
        return {_clipped(key): _clipped(item) for key, item in value.items()}
    return clip(value) if isinstance(value, str) else value


def encode_fact(fact: Fact | Tick) -> bytes:
    return _FACT_HEAD + pack(fact)


def decode_fact(stored: bytes) -> Fact | Tick:
    fact: Fact | Tick = unpack_fact(stored, FORMAT, _fact)
    return fact


def encode_row(row: Row) -> bytes:
    packed = pack(row)
    compress = len(packed) > _COMPRESS_ABOVE
    body = bytes(cramjam.zstd.compress(packed, level=1)) if compress else packed
    return _ROW_HEAD.pack(FORMAT, compress, row.offset) + body


def decode_row(stored: bytes) -> Row:
    row: Row = unpack_row(stored, FORMAT, _row)
    return row


def unpack_fact(stored: bytes, version: int, decode: Callable[[bytes], T]) -> T:
    _check_version("fact", stored, version)
    try:
        return decode(stored[1:])
    except msgspec.ValidationError as error:
        raise _unknown("fact", error) from None
    except (msgspec.DecodeError, UnicodeError) as error:
        raise FormatError(f"a fact is damaged: {error}") from None


def row_offset(stored: bytes, version: int = FORMAT) -> int:
    """Returns a row's offset without decoding the row. Recovery reads many rows that later ones replace."""
    _check_version("row", stored, version)
    if len(stored) < _ROW_HEAD.size:
        raise FormatError("a row is damaged: it is cut off")
    offset: int = _ROW_HEAD.unpack_from(stored)[2]
    return offset


def unpack_row(stored: bytes, version: int, decode: Callable[[Any], T]) -> T:
    row_offset(stored, version)
    body = stored[_ROW_HEAD.size :]
    try:
        return decode(cramjam.zstd.decompress(body) if stored[1] else body)
    except msgspec.ValidationError as error:
        raise _unknown("row", error) from None
    except (msgspec.DecodeError, UnicodeError, cramjam.DecompressionError) as error:
        raise FormatError(f"a row is damaged: {error}") from None


def _unknown(what: str, error: msgspec.ValidationError) -> FormatError:
    return FormatError(
        f"a {what} holds what this release does not know ({error}), such as the facts of a kind that it lacks. "
        "Run the release that wrote it, or a newer one"
    )


def _check_version(what: str, stored: bytes, known: int) -> None:
    if stored == SEAL:
        raise FormatError("the table has moved on to other topics. Start this worker again")
    if not stored or stored[0] != known:
        raise FormatError(
            f"a {what} has format version {stored[0] if stored else 'none'}, and this release reads {known}. "
            "Run the release that wrote it, or a newer one; nothing else may write to statusflow's private topics"
        )
