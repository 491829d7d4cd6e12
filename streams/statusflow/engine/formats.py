"""How facts and rows are stored. The first byte of each is its format version.

Fact: version, MessagePack.  Row: version, compression, offset (8 bytes), MessagePack.

Structs are stored as arrays, so a field may be added at the end, with a default, and nothing else may change. Any other
change needs a new version, a migration here, and a fixture in tests/data/formats.
"""

import struct
from typing import Any

import cramjam
import msgspec

from statusflow.engine.facts import Fact, ServerFact, Tick
from statusflow.engine.row import Row
from statusflow.errors import StatusflowError

FACT_FORMAT = 1
ROW_FORMAT = 1
MAX_TEXT_BYTES = 4096

_COMPRESS_ABOVE = 32 * 1024
_FACT_HEAD = bytes([FACT_FORMAT])
_ROW_HEAD = struct.Struct(">B?q")

pack = msgspec.msgpack.Encoder().encode
_fact = msgspec.msgpack.Decoder(Fact | ServerFact | Tick).decode
_row = msgspec.msgpack.Decoder(Row).decode


class FormatError(StatusflowError):
    """Stored bytes that this release cannot read. Skipping them would lose changes, so the worker stops."""


def clip(text: str, limit: int = MAX_TEXT_BYTES) -> str:
    if len(text) <= limit // 4 or len(encoded := text.encode()) <= limit:
        return text
    return encoded[: limit - 3].decode(errors="ignore") + "..."


def pack_clipped(value: object) -> bytes:
    """MessagePack, with every text in it cut to the limit."""
    packed = pack(value)
    return packed if len(packed) <= MAX_TEXT_BYTES else pack(_clipped(msgspec.msgpack.decode(packed)))


def _clipped(value: Any) -> Any:
    if isinstance(value, list):
        return [_clipped(item) for item in value]
    if isinstance(value, dict):
        return {_clipped(key): _clipped(item) for key, item in value.items()}
    return clip(value) if isinstance(value, str) else value


def encode_fact(fact: Fact | Tick) -> bytes:
    return _FACT_HEAD + pack_clipped(fact)


def decode_fact(stored: bytes) -> Fact | Tick:
    _check_version("fact", stored, FACT_FORMAT)
    try:
        fact: Fact | Tick = _fact(stored[1:])
    except (msgspec.DecodeError, UnicodeError) as error:
        raise FormatError(f"a fact is damaged: {error}") from None
    return fact


def encode_row(row: Row) -> bytes:
    packed = pack(row)
    # Kafka clients check a record's size before they compress it, so a big row is compressed here.
    big = len(packed) > _COMPRESS_ABOVE
    return _ROW_HEAD.pack(ROW_FORMAT, big, row.offset) + (
        bytes(cramjam.zstd.compress(packed, level=1)) if big else packed
    )


def row_offset(stored: bytes) -> int:
    """Without decoding the row: recovery meets many that a later one outdates."""
    _check_version("row", stored, ROW_FORMAT)
    if len(stored) < _ROW_HEAD.size:
        raise FormatError("a row is damaged: it is cut off")
    offset: int = _ROW_HEAD.unpack_from(stored)[2]
    return offset


def decode_row(stored: bytes) -> Row:
    row_offset(stored)
    packed = stored[_ROW_HEAD.size :]
    try:
        row = _row(cramjam.zstd.decompress(packed) if stored[1] else packed)
    except (msgspec.DecodeError, UnicodeError, cramjam.DecompressionError) as error:
        raise FormatError(f"a row is damaged: {error}") from None
    row.children = {child.uid: child for child in row.children.values()}  # one copy of each uid, not two
    return row


def _check_version(what: str, stored: bytes, known: int) -> None:
    if not stored or stored[0] != known:
        raise FormatError(
            f"a {what} has format version {stored[0] if stored else 'none'}, and this release reads {known}. "
            "Run the release that wrote it, or a newer one; nothing else may write to statusflow's private topics"
        )
