"""One object that is dated far ahead must not be the clock of a recording."""

import json
import time

import pytest

import statusflow
from statusflow.model.times import format_time
from tests.support import poison, programs
from tests.support.objects import START, deployment, pod

YEAR = 365 * 86400
WAITING = [deployment(available=0, at=0), deployment("other", at=100), deployment(at=200)]


def story(events):
    changes = (event.data for event in statusflow.replay(events))
    return [(one.health, one.stuck, one.updated.timestamp() - START) for one in changes if one.resource.name == "web"]


def undated(event, created):
    del event["time"]
    event["object"]["metadata"]["creationTimestamp"] = format_time(created)
    return event


@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize("is_stamped", [True, False])
def test_the_other_roots_fare_as_without_it(place, is_stamped, caplog):
    ahead = time.time() + YEAR
    odd = [pod(name, of=None, at=ahead - START) for name in ("odd", "odd", "its-twin" if place else "odd")]
    events = [*WAITING[:place], *(one if is_stamped else undated(one, ahead) for one in odd), *WAITING[place:]]

    assert story(events) == story(WAITING) == [("Progressing", False, 0), ("Healthy", False, 200)]
    assert "Pod odd is dated" in caplog.text


def test_so_they_do_if_its_time_has_since_come_but_a_pause_is_believed(caplog):
    assert story([WAITING[0], pod("odd", of=None, at=30 * 86400), *WAITING[1:]]) == story(WAITING)

    caplog.clear()
    paused = [WAITING[0], deployment("other", at=30 * 86400), deployment(at=30 * 86400 + 1)]
    assert ([stuck for _, stuck, _ in story(paused)], caplog.text) == ([False, True, False], "")


@pytest.mark.process
def test_the_command_warns_and_a_list_of_zeros_is_one_complaint():
    zeros = b'{"kind": "List", "apiVersion": "v1", "items": %s}' % poison.numbers(3_000_000)
    events = [WAITING[0], pod("odd", of=None, at=YEAR), WAITING[1]]
    done = programs.statusflow(
        "replay", "-", input=b"\n".join([zeros, *(json.dumps(one).encode() for one in events)]), check=False
    )

    too_many, dated = done.stderr.splitlines()
    assert ("3,000,000 entries" in too_many, dated.startswith("<stdin>:3: Pod odd is dated")) == (True, True)
