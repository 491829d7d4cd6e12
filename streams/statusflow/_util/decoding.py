"""Decodes files and records from UTF-8, or from UTF-16 as PowerShell writes it."""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any

NOT_TEXT = "the text is not valid UTF-8 or UTF-16"
DAMAGE = b"\xff"
"""Stands for what could not be decoded. Valid UTF-8 never contains this byte."""

_PIECE = 2**20

codecs.register_error("statusflow.mark", lambda error: ("\udcff", error.end))


def _as_text(stream: Any, errors: str) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors)


def text_of(stored: bytes, errors: str = "strict") -> str:
    """Raises `UnicodeDecodeError`."""
    return _as_text(io.BufferedReader(io.BytesIO(stored)), errors).read()


def lines_of(stream: io.BufferedIOBase, limit: int) -> Iterator[bytes | None]:
    """Yields the lines in UTF-8, without line endings. A damaged line contains `DAMAGE`, and raises nothing.

    None stands for a line of more than `limit` bytes, which is never held in memory whole.
    """
    text = _as_text(stream, "statusflow.mark")
    pieces: list[bytes] = []
    size = 0
    while (piece := text.readline(_PIECE)) or size:
        # Files that were joined with cat keep their byte order marks.
        encoded = (piece if size else piece.removeprefix("\ufeff")).removesuffix("\n").encode(errors="surrogateescape")
        size += len(encoded)
        pieces = [*pieces, encoded] if size <= limit else []
        if piece.endswith("\n") or not piece:
            yield b"".join(pieces) if size <= limit else None
            pieces, size = [], 0
