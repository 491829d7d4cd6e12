"""Which of the stored markers counts. The first fixture is release 0.2's, and the second goes on from its seal."""

import asyncio
import json

import msgspec

from statusflow.worker.changelog import generations
from statusflow.worker.changelog.generations import Marker
from tests.support.programs import DATA

OF_0_2, OF_TODAY = ((DATA / "formats" / f"markers-{form}.jsonl").read_bytes().splitlines() for form in (1, 2))


def test_todays_markers_open_whole():
    assert [msgspec.json.encode(msgspec.json.decode(line, type=Marker)) for line in OF_TODAY] == OF_TODAY


def test_an_abandoned_generation_stays_so_when_release_0_2_finishes_it_a_moment_later(pipeline):
    (requested, sealed, finished_by_0_2), (abandoned, *later) = OF_0_2, OF_TODAY
    asyncio.run(generations.inspect(pipeline.settings(), create=True))

    def after(*markers):
        pipeline.produce(markers, "generations", key="marker")
        return asyncio.run(generations.latest(pipeline.settings()))

    assert msgspec.json.encode(after(requested, sealed).as_abandoned()) == abandoned
    outdated = after(abandoned, finished_by_0_2)
    request = asyncio.run(generations.request_after(pipeline.settings(), outdated, 8))
    assert (outdated.is_outdated, json.loads(msgspec.json.encode(request))) == (
        True,
        json.loads(later[0]) | {"partitions": 8},
    )
    for marker in later:
        assert msgspec.json.encode(after(marker)) == marker
