"""Cuts lines into documents: JSON Lines, indented JSON objects one after another, or YAML.

It works line by line so that a broken line or document costs only itself. A JSON or YAML parser would stop there.
"""

import re
from collections.abc import Iterable, Iterator

import msgspec

from statusflow._util.decoding import DAMAGE, NOT_TEXT
from statusflow.ingest.events import Rejected

MAX_DOCUMENT_BYTES = 128 * 2**20
MAX_DEPTH = 500

NumberedDocument = tuple[int, bytes | Rejected]
"""The line on which a document starts, and its JSON."""

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[{}\[\]]')
_YAML_START = re.compile(rb"---|%YAML|- |[\"']?[\w.-]+[\"']?:(\s|$)")
_YAML_MARKER = re.compile(rb"(---|\.\.\.)(\s|$)")
_TOO_LARGE = Rejected("TooLarge", f"the document is larger than {MAX_DOCUMENT_BYTES >> 20} MiB")
_TOO_DEEP = Rejected("TooDeep", f"the JSON is nested more than {MAX_DEPTH} levels deep")
_NOT_TEXT = Rejected("Malformed", f"{NOT_TEXT}: save it as UTF-8, and unpack any archive but one gzip")
_NOT_JSON = Rejected("Malformed", "not JSON: an event starts with `{`")
_CUT_OFF = Rejected("Malformed", "the JSON is cut off")

_validate = msgspec.json.Decoder(msgspec.Raw).decode


def split(lines: Iterable[bytes | None]) -> Iterator[NumberedDocument]:
    """Yields the documents in these lines. Among the lines, None stands for one that is too long."""
    reader: _Json | _Yaml = _Json()
    for number, line in enumerate(lines, 1):
        if line is None:
            yield from reader.end()
            yield number, _TOO_LARGE
            continue
        if reader.gives_way_to(line):
            yield from reader.end()
            reader = _Yaml() if isinstance(reader, _Json) else _Json()
        yield from reader.take(number, line)
    yield from reader.end()


class _Pending:
    """A document that spans lines."""

    def __init__(self, line: int) -> None:
        self.line = line
        self.text = bytearray()
        self.problem: Rejected | None = None

    @property
    def awaits_value(self) -> bool:
        return self.text[-16:].rstrip().endswith((b"[", b",", b":"))

    def add(self, part: bytes) -> None:
        if not self.problem and DAMAGE in part:
            self.problem, self.line = _NOT_TEXT, self.line + self.text.count(b"\n")
        if not self.problem and len(self.text) + len(part) > MAX_DOCUMENT_BYTES:
            self.problem, self.text = _TOO_LARGE, bytearray()
        if not self.problem:
            self.text += part
            self.text += b"\n"


class _Json:
    def __init__(self) -> None:
        self._pending: _Pending | None = None
        self._depth = 0
        self._seen_json = False
        self._flat = False
        """The pending document is not indented, so a brace in the first column may be its own."""

    def gives_way_to(self, line: bytes) -> bool:
        return not (self._seen_json or self._pending) and _YAML_START.match(line.lstrip()) is not None

    def take(self, number: int, line: bytes) -> Iterator[NumberedDocument]:
        if self._pending and line.startswith(b"{"):
            # In JSON Lines this is the next event, and the last was cut off. In an array it is the next entry.
            self._flat = self._pending.awaits_value and (self._flat or line.rstrip().endswith(b","))
            if not self._flat:
                yield from self.end()
        if self._pending:
            self._flat = self._flat or line.startswith(b'"')
        else:
            line = line.strip(b" \t\r\x1e\x00\x1a")
            if not line or line.startswith((b"#", b"//")):
                return
            if line.startswith(b"{") and line.endswith(b"}") and DAMAGE not in line and _is_json(line):
                self._seen_json = True
                yield number, line
                return
        yield from self._scan(number, line)

    def _scan(self, number: int, line: bytes) -> Iterator[NumberedDocument]:
        position = 0
        while True:
            if not self._pending:
                line = line[position:].lstrip(b" \t\r,")
                if not line:
                    return
                if not line.startswith((b"{", b"[")):
                    yield number, _NOT_TEXT if DAMAGE in line else _NOT_JSON
                    return
                self._pending, self._depth, self._seen_json = _Pending(number), 0, True
                self._flat = line.rstrip() == b"[" or line.startswith(b"[{")
            end = self._find_end(self._pending, line)
            self._pending.add(line[:end])
            if end is None:
                if self._pending.problem is _TOO_DEEP:
                    yield from self.end()
                return
            done, self._pending, position = self._pending, None, end
            yield done.line, done.problem or bytes(done.text)

    def _find_end(self, pending: _Pending, line: bytes) -> int | None:
        for token in _TOKEN.finditer(line):
            if (char := line[token.start()]) in b"{[":
                self._depth += 1
                if self._depth > MAX_DEPTH:
                    pending.problem = _TOO_DEEP
                    return None
            elif char in b"}]":
                self._depth -= 1
                if not self._depth:
                    return token.end()
        return None

    def end(self) -> Iterator[NumberedDocument]:
        if pending := self._pending:
            self._pending = None
            yield pending.line, pending.problem or _CUT_OFF


def _is_json(line: bytes) -> bool:
    try:
        _validate(line)
    except (ValueError, RecursionError):
        return False
    return True


class _Yaml:
    def __init__(self) -> None:
        self._pending: _Pending | None = None

    def gives_way_to(self, line: bytes) -> bool:
        """Returns whether JSON starts here. A warning such as `error: ...` before JSON looks like YAML at first."""
        return self._pending is not None and (line.startswith(b'{"') or line.rstrip() == b"{")

    def take(self, number: int, line: bytes) -> Iterator[NumberedDocument]:
        if _YAML_MARKER.match(line):
            yield from self.end()
            line = line[3:]
        if self._pending or (line.strip() and not line.lstrip().startswith((b"#", b"%"))):
            self._pending = self._pending or _Pending(number)
            self._pending.add(line)

    def end(self) -> Iterator[NumberedDocument]:
        if pending := self._pending:
            from statusflow.collector.files import yaml_documents  # PyYAML is slow to import, and most input is JSON

            self._pending = None
            yield (
                (pending.line, pending.problem)
                if pending.problem
                else yaml_documents.to_json(pending.line, pending.text)
            )
