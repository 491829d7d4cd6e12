"""A frame of the live table fits any terminal."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from statusflow.cli.frame import frame
from tests.support import objects
from tests.view.support import model_of


def records(*events):
    return list(model_of(objects.Replayed(events).current).roots())


def lines(found, *, width=80, height=24, problems=(), now=objects.START + 600):
    drawn = frame(found, top=0, width=width, height=height, now=now, note="", problems=problems)
    return [line.plain.rstrip() for line in drawn.lines]


def test_worst_first_with_how_long_and_why():
    found = records(
        objects.deployment("api", at=400), objects.deployment(at=400), objects.pod(waiting="ErrImagePull", at=570)
    )
    assert lines(found, problems=["eu: no permission to list and watch nodes"]) == [
        "2 roots  1 Degraded  1 Healthy",
        "! eu: no permission to list and watch nodes",
        "HEALTH       KIND        NAME      FOR",
        "Degraded     Deployment  ml/web    30s",
        "    (still serving) Pod web-1 [app]: ErrImagePull",
        "Healthy      Deployment  ml/api    >3m",
        "q quits",
    ]


def test_long_names_stay_apart():
    shown = lines(records(*(objects.deployment("sentiment-classifier-" * 4 + end) for end in ("blue", "green"))))
    assert [line.split()[2].rpartition("-")[2] for line in shown[2:4]] == ["blue", "green"]


@settings(deadline=None, max_examples=150)
@given(
    name=st.text(min_size=1, max_size=100),
    message=st.text(max_size=400),
    problems=st.lists(st.text(max_size=300), max_size=7),
    width=st.integers(1, 200),
    height=st.integers(1, 60),
)
def test_any_text_fits_any_size(name, message, problems, width, height):
    found = 40 * records(objects.pod(name, of=None, waiting="ErrImagePull", message=message))
    drawn = frame(found, top=0, width=width, height=height, now=objects.START, note="", problems=problems)
    assert len(drawn.lines) <= height
    assert max(line.cell_len for line in drawn.lines) <= width
    assert not any(char < " " or "\x7f" <= char <= "\x9f" for line in drawn.lines for char in line.plain)


@pytest.mark.parametrize(
    ("count", "top", "expected"), [(3, 2, (0, 3)), (50, -4, (0, 10)), (50, 7, (7, 10)), (50, 99, (40, 10))]
)
def test_scrolling_stops_at_both_ends(count, top, expected):
    found = count * records(objects.pod(of=None, waiting="ErrImagePull"))
    drawn = frame(found, top=top, width=80, height=23, now=objects.START, note="", problems=())
    assert (drawn.top, drawn.shown) == expected
