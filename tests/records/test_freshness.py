"""What a heartbeat says reaches the readers of the `freshness` topic."""

import json
import time

import pytest

from statusflow.ingest.envelopes.decode import decode
from statusflow.model.times import format_time
from statusflow.model.wire import encode_json
from statusflow.records.freshness import Age, FreshnessTracker, decode_freshness, freshness_of


def heartbeat(**fields):
    (beat,) = decode(json.dumps({"type": "BOOKMARK", "object": {}, "cluster": "eu", **fields}).encode())
    return beat


def test_a_heartbeat_tells_what_it_speaks_for():
    watches = [{"namespaces": ["ml"], "selector": "", "current": ["Pod"], "behind": ["Job.batch"]}]
    word = decode_freshness(encode_json(freshness_of(heartbeat(watches=watches))))
    assert json.loads(encode_json(word.watches)) == watches
    assert freshness_of(heartbeat()).watches is freshness_of(heartbeat(watches=None)).watches is None


@pytest.mark.parametrize(
    ("watches", "reason"),
    [("pods", "InvalidField"), ([{"current": [1]}], "InvalidField"), ([{"current": ["Pod"] * 99_999}], "TooLarge")],
)
def test_wrong_watches_are_rejected(watches, reason):
    rejected = heartbeat(watches=watches)
    assert (rejected.reason, "`watches`" in rejected.message) == (reason, True)


def test_a_word_from_a_clock_that_was_ahead_gives_way_to_the_next():
    freshness, now = FreshnessTracker(), round(time.time())
    for heard in (now + 7200, now - 600):
        freshness.hear(freshness_of(heartbeat(time=format_time(heard), watching_since=format_time(heard))))

    assert freshness.ages([], now, stale_after=60) == [
        Age("eu", now - 600, "what watches it has stopped, or cannot reach it")
    ]
