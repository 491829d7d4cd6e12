"""What the words of a search find."""

import json

import pytest

from statusflow.cli.answers.rows import root_cells
from statusflow.records import entries
from statusflow.records.filters import Filter
from statusflow.records.search import terms_of
from tests.records.support import by_key, cause, change, model_of, names, node, record, typed

JOB = {"group": "batch", "kind": "Job"}
PROBE = cause("Unhealthy", "api-7d9f8b6c54-x2x97", message="not ready", node="gpu-10", container="app")
RECORDS = [
    record("down", health="Degraded", available=False, stuck=True, causes=[cause(name="down-12", node="gpu-1")]),
    record(
        "api",
        message="v2 is not serving",
        health="Degraded",
        available=True,
        flapping=True,
        causes=[PROBE],
        causes_total=1200,
    ),
    record("chat", recent_crash=cause("Error", "chat-0", message="exit code 1", node="cpu-3", container="server")),
    record("large", truncated=True),
    *(record(name, **JOB) for name in ("embed-1", "embed-10", "embed-1-retry", "backup-29345678", "llama-70b")),
    *(node(name) for name in ("gpu-1", "gpu-10", "gpu-19", "rack1node12")),
]
ROOTS = model_of(by_key(*RECORDS)).roots()


@pytest.mark.parametrize(
    ("q", "expected"),
    [
        ("gpu-1", "down gpu-1"),
        ("node/gpu-1", "down gpu-1"),
        ("no/gpu-10", "api gpu-10"),
        ("job/embed-1", "embed-1 embed-1-retry"),
        ("ml/embed-1", "embed-1 embed-1-retry"),
        ("pod/down-1", ""),
        ("pod/down-12", "down"),
        ("rack1node1", ""),
        # The start of a name.
        ("gpu-", "down api gpu-1 gpu-10 gpu-19"),
        ("node/gp", "down api gpu-1 gpu-10 gpu-19"),
        ("job/emb", "embed-1 embed-1-retry embed-10"),
        ("backup-29", "backup-29345678"),
        ("llama-7", "llama-70b"),
        ("api-7d9f8b6c5", "api"),
        ("api-7d9f8b6c54-x2x9", "api"),
        # Flags.
        ("stuck", "down"),
        ("flapping", "api"),
        ("not serving", "down"),
        ("Not  Serving stuck", "down"),
        ("(still serving,", "api"),
        ("serving", "down api"),
        ("crashed", "chat"),
        ("healthy error", "chat"),
    ],
)
def test_a_search_finds_the_same_in_a_list_and_in_single_events(q, expected):
    assert sorted(names(Filter(q=q).select(ROOTS))) == sorted(expected.split())
    events = [entries.of_event(json.dumps(change(one)).encode()) for one in RECORDS]
    assert sorted(event.name for event in events if Filter(q=q).select([event])) == sorted(expected.split())


@pytest.mark.parametrize("root", RECORDS, ids=lambda root: root["resource"]["name"])
def test_a_root_is_found_by_the_whole_row_that_a_list_shows(root):
    health, kind, name, _, why = root_cells(typed(root), 0, cluster=True)
    assert root["resource"]["name"] in names(Filter(q=f"{health} {kind} {name} {why}").select(ROOTS))


def test_an_overview_shows_no_plumbing_for_the_start_of_its_number():
    service = record("front-10", group="", kind="Service", labels={"route": "front-1"})
    assert Filter(q="front-1", overview=True).select(model_of(by_key(service)).roots()) == []


def test_a_phrase_may_be_quoted():
    assert terms_of('"not serving"') == terms_of("'Not serving'") == {"not serving"}
