"""People read the health first, and the system's own word only where it adds something."""

import msgspec
import pytest

from statusflow.cli.render import ChangePrinter
from statusflow.model import wire
from statusflow.records import events
from statusflow.records.text.wording import changes_text, what_happened, why_of
from tests.records.support import NEW_IMAGE, cause, change, crashed, edited, node, record, top_of, typed


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (None, "Unknown Healthy", "Unknown"),
        (None, "Degraded Warning", "Degraded (Warning)"),
        (None, "Degraded Current", "Degraded"),
        (None, "Healthy Ready", "Healthy"),
        (None, "Degraded Ready", "Degraded (Ready)"),
        ("Healthy Healthy", "Degraded Healthy", "Healthy -> Degraded"),
        ("Progressing Progressing", "Failed Degraded", "Progressing -> Failed"),
        ("Healthy running", "Degraded start_fail", "Healthy -> Degraded (start_fail)"),
        ("Healthy running", "Unknown unknown", "Healthy -> Unknown"),
        ("Progressing Created", "Progressing Running", "Progressing (Created -> Running)"),
        ("Degraded Progressing", "Degraded Degraded", "still Degraded"),
    ],
)
def test_a_change(before, after, text):
    def state(words):
        return words and dict(zip(("health", "status"), words.split(), strict=True))

    event = change(record(**state(after), available=None), previous=before and state(before) | {"reason": ""})
    assert what_happened(events.decode(wire.encode_json(event))) == text


def test_an_edit_of_every_role_is_said_once_and_edits_that_differ_say_where():
    def text_of(changes):
        return changes_text(msgspec.convert(changes, list[wire.FieldChange]))

    gpus = {"field": "gpus", "path": "worker", "old": None, "new": "8"}
    assert text_of([NEW_IMAGE, NEW_IMAGE | {"path": "worker"}, gpus]) == ("image server:1 -> server:2, GPUs none -> 8")
    assert text_of([gpus, gpus | {"path": "head", "new": "1"}]) == ("GPUs none -> 8 in worker, GPUs none -> 1 in head")


def test_lines_tell_a_failure_once_and_plumbing_only_when_it_breaks_or_recovers(capsys):
    top = record(health="Degraded", available=True, causes=[cause(node="gpu-1")], causes_total=30)
    changes = [
        change(node("new")),
        edited(record()),
        crashed(record()),
        change(record("engine", health="Degraded", part_of=top_of(top))),
        change(top, was="Healthy"),
        change(node("back"), was="Degraded"),
        change(record("idle", status="Progressing", reason="ScaledToZero"), was="Healthy"),
    ]

    def lines(printer):
        for event in changes:
            printer.show(wire.encode_json(event))
        return [" ".join(line.split()[1:]) for line in capsys.readouterr().out.splitlines()]

    assert lines(printer := ChangePrinter()) == [
        "Deployment ml/web spec changed image server:1 -> server:2",
        "Deployment ml/web container crashed Pod web-1 [app] on gpu-1: OOMKilled: exit code 137",
        "Deployment ml/web Healthy -> Degraded, still serving Pod web-1 on gpu-1: OOMKilled (+29 more)",
        "Node back Degraded -> Healthy",
        "Deployment ml/idle still Healthy ScaledToZero",
    ]
    assert printer.hidden == 2
    assert len(lines(ChangePrinter(lambda group, kind: True))) == len(changes)


@pytest.mark.parametrize(
    ("fields", "text"),
    [
        ({"status": "SUBMITTED", "reason": "Submitted", "message": ""}, ""),
        ({"status": "Pending", "reason": "Pending", "message": "No volume"}, "No volume"),
        ({"causes": [cause("Evicted", "web", kind="Deployment")]}, "Evicted"),
        ({"causes": [cause("Evicted", "web")]}, "Pod web: Evicted"),
    ],
)
def test_nothing_is_said_twice(fields, text):
    assert why_of(typed(record(health="Progressing", **fields))) == text
