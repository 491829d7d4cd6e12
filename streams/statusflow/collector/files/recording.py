"""The file behind `live --record`.

Each write is whole lines, and in a .gz file a whole gzip member. So the file can be read at any time, and only a crash
in the middle of a write cuts it off. The next run repairs that before it appends.
"""

import fcntl
import gzip
import json
import logging
import mmap
import os
import stat
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO

from statusflow.errors import StatusflowError, UsageError

WriteBatch = Callable[[list[bytes]], None]

_CHUNK = 16 * 1024
_GZIP = 16 + zlib.MAX_WBITS
_LEVEL = 6

log = logging.getLogger(__name__)


@contextmanager
def recording(path: Path) -> Iterator[WriteBatch]:
    """Appends, so that running a command again costs no earlier recording. A name that ends in .gz is compressed."""
    compressed = path.suffix == ".gz"

    def append(data: bytes) -> None:
        try:
            file.write(gzip.compress(data, _LEVEL) if compressed else data)
            file.flush()
        except OSError as error:
            raise StatusflowError(f"{path}: {error.strerror}") from None

    def write(lines: list[bytes]) -> None:
        if lines:
            append(b"".join(line + b"\n" for line in lines))

    with ExitStack() as stack:
        try:
            file = _open(path, stack)
            if _is_regular(file) and os.fstat(file.fileno()).st_size:
                if not compressed:
                    _repair_plain(path, file)
                elif _repair_gzip(path):
                    file = _open(path, stack)
        except OSError as error:
            raise UsageError(f"{error.filename or path}: {error.strerror}") from None
        yield write


def _open(path: Path, stack: ExitStack) -> IO[bytes]:
    file = open(path, "ab", opener=_private)  # noqa: SIM115
    stack.callback(_close, file)
    if _is_regular(file):
        # Without the lock, a write that another process has in progress would look cut off.
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise UsageError(f"{path}: another process is recording to it") from None
        except OSError:
            log.debug("%s: its file system has no locks", path)
    return file


def _repair_plain(path: Path, file: IO[bytes]) -> None:
    with path.open("rb") as old, mmap.mmap(old.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:2] == b"\x1f\x8b":
            raise UsageError(f"{path}: it is compressed, so its name must end in .gz")
        end = data.rfind(b"\n") + 1
        rest = data[end:]
    if _is_cut_off(rest):
        _set_aside(path, rest)
        file.truncate(end)
    elif rest:
        file.write(b"\n")
        file.flush()


def _repair_gzip(path: Path) -> bool:
    """Repairs a file that was cut off, and returns True if it had to.

    The file is replaced and never changed in place, because an unfinished member may hold a whole run.
    """
    try:
        if _ends_well(path):
            return False
    except zlib.error:
        raise UsageError(f"{path}: it is damaged, or not gzip data. Record to another file") from None

    target = path.resolve()
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=f".{target.name}.") as folder:
        repaired = Path(folder, target.name)
        with open(repaired, "wb", opener=_private) as file:
            with gzip.GzipFile(fileobj=file, mode="wb", compresslevel=_LEVEL) as stream:
                rest = b""
                for data, _ in _inflated(path):
                    lines, newline, rest = (rest + data).rpartition(b"\n")
                    stream.write(lines + newline)
                if _is_cut_off(rest):
                    _set_aside(path, rest)
                elif rest:
                    stream.write(rest + b"\n")
            file.flush()
            os.fsync(file.fileno())
        repaired.chmod(stat.S_IMODE(target.stat().st_mode))
        repaired.replace(target)
    log.info("%s was left unfinished, and has been repaired", path)
    return True


def _ends_well(path: Path) -> bool:
    last, finished = b"\n", True
    for data, ends_member in _inflated(path):
        last, finished = data[-1:] or last, ends_member
    return finished and last == b"\n"


def _inflated(path: Path) -> Iterator[tuple[bytes, bool]]:
    """Yields the file's data in pieces, and tells with each piece whether it ends a gzip member."""
    member = zlib.decompressobj(_GZIP)
    with path.open("rb") as file:
        while chunk := file.read(_CHUNK):
            while chunk:
                yield member.decompress(chunk), member.eof
                chunk = member.unused_data
                if member.eof:
                    member = zlib.decompressobj(_GZIP)


def _is_cut_off(line: bytes) -> bool:
    """Tells whether a last line is the beginning of an event. Any other line is left where it is."""
    try:
        json.loads(line)
    except (ValueError, RecursionError):
        return line.startswith(b"{")
    return False


def _set_aside(path: Path, line: bytes) -> None:
    """Saves a line that was cut off to another file. In the recording it would make every replay fail."""
    aside = path.with_name(f"{path.name}.cut")
    with open(aside, "ab", opener=_private) as file:
        file.write(line + b"\n")
    log.warning("%s ended in part of an event, which was moved to %s", path, aside)


def _private(name: str, flags: int) -> int:
    return os.open(name, flags, 0o600)


def _is_regular(file: IO[bytes]) -> bool:
    return stat.S_ISREG(os.fstat(file.fileno()).st_mode)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk, which `write` has already reported
        file.close()
