"""The file behind `live --record`, after a crash at any byte."""

import gzip
import zlib

import pytest

from statusflow.collector.files.recording import recording
from statusflow.errors import UsageError

LINES = [b'{"n":1}', b'{"n":2,"o":{}}', b'{"n":3}']
NEXT = b'{"n":4}'


def record(path, *batches):
    with recording(path) as write:
        for batch in batches:
            write(batch)


def lines_of(path):
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).splitlines()


@pytest.mark.parametrize("name", ["day.jsonl", "day.jsonl.gz"])
def test_a_file_cut_at_any_byte_keeps_its_whole_events_and_is_added_to(tmp_path, name):
    path, ends = tmp_path / name, []
    for line in LINES:
        record(path, [line])
        ends.append(path.stat().st_size)
    whole = path.read_bytes()
    for size in range(len(whole) + 1):
        path.write_bytes(whole[:size])
        record(path, [NEXT])
        *kept, added = lines_of(path)
        assert (kept, added) == (LINES[: len(kept)], NEXT)
        assert len(kept) >= sum(end <= size for end in ends)
    assert {file.name: file.stat().st_mode & 0o077 for file in tmp_path.iterdir()} == {name: 0, f"{name}.cut": 0}


def test_one_long_unfinished_member_is_kept_and_half_an_event_is_set_aside(tmp_path):
    path, member = tmp_path / "day.jsonl.gz", zlib.compressobj(wbits=31)
    lines = [b'{"n":%d}' % number for number in range(50_000)]
    path.write_bytes(member.compress(b"\n".join([*lines, b'{"half'])) + member.flush(zlib.Z_SYNC_FLUSH))
    record(path, [NEXT])
    assert lines_of(path) == [*lines, NEXT]
    assert lines_of(tmp_path / "day.jsonl.gz.cut") == [b'{"half']


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("plain.gz", NEXT),
        ("damaged.gz", gzip.compress(NEXT)[:-8] + gzip.compress(NEXT)),
        ("compressed.jsonl", gzip.compress(NEXT)),
    ],
    ids=["plain", "damaged", "compressed"],
)
def test_a_file_that_cannot_be_continued_is_left_alone(tmp_path, name, content):
    path = tmp_path / name
    path.write_bytes(content)
    with pytest.raises(UsageError, match=name):
        record(path, [NEXT])
    assert path.read_bytes() == content


def test_a_file_is_whole_after_each_write_and_has_one_writer(tmp_path):
    path = tmp_path / "day.jsonl.gz"
    path.write_bytes(b"\x1f")  # the lock must outlast the mending
    with recording(path) as write:
        write(LINES)
        with pytest.raises(UsageError, match="another process"):
            record(path, [NEXT])
        assert lines_of(path) == LINES
