"""What readers of records learn of a cause from the catalogue."""

import pytest

from statusflow.diagnosis import catalogue
from statusflow.model.wire import Cause
from tests.diagnosis.story import cases
from tests.notify.support import steps


def cause(reason, code=None):
    return Cause("Pod", "p", reason, "", code=code)


@cases(
    "given, code",
    {
        "the code decides": (cause("FailedMount", "MissingObject"), "MissingObject"),
        "an earlier release gave only a word": (cause("FailedMount"), "VolumeFailed"),
        "a later release's code": (cause("FailedMount", "NotInventedYet"), "Other"),
        "an unknown word": (cause("Puzzling"), "Other"),
    },
)
def test_the_reason_of_a_cause(given, code):
    assert catalogue.reason_of(given).code == code


def test_only_a_node_that_died_or_was_rebooted_is_lost():
    lost = {word for word in catalogue.WORDS if catalogue.is_lost(cause(word))}
    assert lost == {"NodeNotReady", "NodeRebooted"}


@cases(
    "one, other, is_same",
    {
        "a pull and its back-off": ("ErrImagePull", "ImagePullBackOff", True),
        "an exit and its back-off": ("ContainerFailed", "CrashLoopBackOff", True),
        "an exit and a pull": ("ContainerFailed", "ErrImagePull", False),
        "two unknown words": ("Puzzling", "Baffling", False),
    },
)
def test_the_words_of_one_cycle_are_one_family(one, other, is_same):
    assert (catalogue.family_of(one) == catalogue.family_of(other)) is is_same


@cases("spec, count", {"it was stopped": ({"shutdown": "Stop"}, 0), "it failed": ({}, 1)})
@pytest.mark.parametrize("is_deleted", [False, True], ids=["kept", "deleted"])
def test_nobody_is_notified_of_a_job_that_was_stopped(story, spec, count, is_deleted):
    flow = story.add("Workflow", "w", status={"phase": "Running"})
    step = story.pod("p", flow).run()
    story.wait(100), flow.set(spec), step.fail(143), flow.set(status={"phase": "Failed"})
    if is_deleted:
        flow.delete()
    assert len(steps(story.wait(600))) == count
