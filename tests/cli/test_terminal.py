"""The table of `live`, driven by keys."""

import asyncio
import re
import time

import pytest

from statusflow.cli.terminal.app import Frame, LiveApp
from tests.records.support import model_of
from tests.support import objects
from tests.support.objects import deployment, pod

HOSTILE = "\x1b[2J\x9b31m\u202e[bold red]x[/] [@click=app.quit]y\nforged"
FLEET = [
    deployment("api"),
    deployment(),
    pod(waiting="ErrImagePull", message="no such tag"),
    deployment("new", available=0),
]


def roots_of(*events):
    return list(model_of(objects.Replayed(events).current).roots())


def screens(frames, *presses, size=(100, 30)):
    """What is shown at first, and after each group of keys. A `Sight` among them takes the place of the last."""
    shown, now = [], [frames if isinstance(frames, Frame) else Frame(frames)]

    async def drive():
        app = LiveApp(lambda: now[0], lambda group, kind: False)
        async with app.run_test(size=size) as pilot:
            for step in ((), *presses):
                if isinstance(step, Frame):
                    now[0] = step
                else:
                    await pilot.press(*step)
                app.draw()
                await pilot.pause()
                shown.append([strip.text.rstrip() for strip in app.screen._compositor.render_strips()])

    asyncio.run(drive())
    return shown


def names(screen):
    return [found[1] for line in screen if (found := re.match(r"[A-Z]\w+ +\w+ +ml/(\S+) +>?\d+[smhd]", line))]


def explained(screen):
    return next(found[1] for line in screen if (found := re.match(r"\w+ ml/(\S+) is ", line)))


def test_the_worst_comes_first_and_is_explained():
    (screen,) = screens(Frame(roots_of(*FLEET), ["eu: no permission to list and watch nodes"]))
    assert screen[:2] == [
        "3 roots  1 Degraded  1 Progressing  1 Healthy",
        "! eu: no permission to list and watch nodes",
    ]
    assert names(screen) == ["web", "new", "api"]
    assert screen[3].endswith("ErrImagePull (still serving): no such tag")
    assert any(re.match(r"Next: +kubectl describe -n ml pod web-1", line) for line in screen)


@pytest.mark.slow
def test_a_search_finds_a_root_by_its_cause_and_its_letters_are_no_keys():
    *_, found, kept, cleared = screens(roots_of(*FLEET), "/such tag", ["enter"], ["escape"])
    assert (names(found), names(kept), names(cleared)) == (["web"], ["web"], ["web", "new", "api"])


@pytest.mark.slow
def test_h_goes_through_the_healths_that_there_are():
    shown = screens(roots_of(*FLEET), *"hhhh")
    assert [names(screen) for screen in shown[1:]] == [["web"], ["new"], ["api"], ["web", "new", "api"]]
    assert "showing only Degraded" in shown[1][0]


@pytest.mark.slow
def test_plumbing_is_hidden_until_it_is_asked_for():
    fleet = roots_of(deployment(), objects.event("v1", "Service", "front"))
    before, everything, _, sought = screens(fleet, "a", "a", "/front")
    assert ("1 hidden" in before[0], names(before)) == (True, ["web"])
    assert (names(everything), names(sought)) == (["web", "front"], ["front"])


@pytest.mark.slow
def test_the_cursor_stays_on_a_root_that_was_chosen_as_others_pass_it():
    later = Frame(roots_of(*FLEET, pod("a-1", of="api", waiting="ErrImagePull")))
    shown = screens(roots_of(*FLEET), "j", later, "g")
    assert [explained(screen) for screen in shown] == ["web", "new", "new", "api"]


@pytest.mark.slow
def test_the_keys_scroll_and_stop_at_both_ends():
    fleet = roots_of(*(deployment(f"n{n:03}") for n in range(200)))
    _, above, last, below, paged = screens(fleet, "k", "G", "j", ["g", "space"])
    assert (names(above)[0], names(last)[-1], explained(below)) == ("n000", "n199", "n199")
    assert explained(paged) == f"n{len(names(above)):03}"


@pytest.mark.slow
def test_w_gives_the_panes_room_to_the_table():
    with_pane, without = screens(roots_of(*(deployment(f"n{n:03}") for n in range(200))), "w")
    assert len(names(without)) == 27 > len(names(with_pane))


def test_a_deleted_root_goes_after_a_minute():
    ago = {"recent": 5, "old": 90}
    at = {name: time.time() - seconds - objects.START for name, seconds in ago.items()}
    events = [
        deployment("old"),
        deployment("recent"),
        *(deployment(n, type="DELETED", at=at[n]) for n in ("old", "recent")),
    ]
    assert names(screens(roots_of(*events))[0]) == ["recent"]


def test_long_names_stay_apart():
    (screen,) = screens(roots_of(*(deployment("sentiment-classifier-" * 4 + end) for end in ("blue", "green"))))
    assert [name.rpartition("-")[2] for name in names(screen)] == ["blue", "green"]


@pytest.mark.parametrize("size", [(1, 1), (20, 5), (200, 50)])
def test_a_clusters_text_stays_text_at_any_size(size):
    fleet = roots_of(pod(HOSTILE, of=None, waiting="ErrImagePull", message=HOSTILE))
    text = "".join(screens(Frame(fleet, [HOSTILE]), size=size)[0])
    assert not re.search("[\x00-\x1f\x7f-\x9f\u202e]", text)
    assert size[0] < 200 or text.count("[bold red]x[/] [@click=app.quit]y") >= 4


def test_a_fault_in_drawing_is_told_without_the_values_at_hand(capsys):
    def look():
        token = "hunter" + "2"
        raise KeyError(len(token))

    app = LiveApp(look, lambda group, kind: False)
    app.run(headless=True)
    told = capsys.readouterr().err
    assert (app.return_code, "KeyError" in told, "hunter2" in told) == (1, True, False)
