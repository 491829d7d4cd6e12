"""A root that has been well must stay so."""

import pytest

from statusflow.model.health import Health
from statusflow.waiting.gate import Gate, Goal
from statusflow.waiting.soak import Soak
from tests.diagnosis.story import Story, at, condition, replicas
from tests.support.objects import START
from tests.waiting.test_gate import record_of


class Soaking:
    def __init__(self, story, thing, **more):
        goal = Goal(**{"soak": 60, "must_last": True, "started_at": START, "is_by_uid": True} | more)
        self._story, self._thing, self._gate, self._soak = story, thing, Gate(goal), Soak(goal)

    def after(self, seconds, watched_since=0):
        record, now = record_of(self._story.wait(seconds), self._thing), START + self._story.now
        watched_since = None if watched_since is None else START + watched_since
        self.last = self._soak.judge(self._gate.judge(record, now), record, now, watched_since)
        return self.last.outcome.value

    def needs_the_whole_soak(self, **more):
        return [self.after(seconds, **more) for seconds in (0, 59, 1)] == ["waiting", "waiting", "passed"]


@pytest.fixture
def story():
    return Story()


def test_the_time_counts_from_when_it_is_well_and_the_data_must_reach_its_end(story):
    web, _, (pod,) = story.service()
    web.set(**replicas(1, 0))
    soaking = Soaking(story, web)
    assert soaking.after(10) == "waiting"
    pod.restart(), story.wait(90), web.set(**replicas(1, 1))
    assert soaking.needs_the_whole_soak()
    assert soaking.last.due == START + 160


@pytest.mark.parametrize("seconds", [22, 100], ids=["during it", "while others are awaited"])
def test_one_crash_fails_it_although_the_root_stays_healthy(story, seconds):
    web, _, (pod,) = story.service()
    soaking = Soaking(story, web)
    soaking.after(0), soaking.after(seconds), pod.restart(137, "OOMKilled")
    assert (story.record(web)["health"], soaking.after(1)) == ("Healthy", "failed")
    assert [cause.reason for cause in soaking.last.record.value.causes] == ["OOMKilled"]
    assert "crashed during the soak: Pod web-0 [app] on node-1: OOMKilled" in soaking.last.words


@pytest.mark.parametrize("dated", [1020, 1000, 995], ids=["later", "in the same second", "reported late"])
def test_a_crash_within_a_minute_of_one_before_the_soak_fails_it(story, dated):
    web, _, (first, second) = story.service(count=2)
    story.wait(1000), first.restart()
    soaking = Soaking(story, web)
    assert soaking.after(0) == soaking.after(20) == "waiting"
    second.restart(137, "OOMKilled", finishedAt=at(dated))
    assert (len(story.told(web, "container.failed")), soaking.after(60)) == (1, "failed")
    assert "crashed during the soak: Pod web-1 [app] on node-2: OOMKilled" in soaking.last.words


def test_a_crash_in_the_second_of_first_sight_fails_it(story):
    web, _, (pod,) = story.wait(0.3).service()
    soaking = Soaking(story, web, started_at=START + 0.2)
    soaking.after(0, watched_since=None), story.wait(0.5), pod.restart(finishedAt=at(0))
    assert (len(story.told(web, "container.failed")), soaking.after(1)) == (1, "failed")


def test_news_of_a_crash_from_before_the_soak_is_no_new_crash(story):
    web, _, (pod, _) = story.service(count=2)
    story.wait(1000), pod.restart()
    soaking = Soaking(story, web)
    soaking.after(1), pod.log("KeyError: 'label'"), soaking.after(1), pod.delete()
    assert soaking.after(60) == "passed"


@pytest.mark.parametrize("recovers", [False, True])
def test_degraded_fails_it_with_no_grace_even_between_two_looks(story, recovers):
    web, _, (pod,) = story.service()
    soaking = Soaking(story, web)
    soaking.after(0), story.wait(5), web.set(**replicas(1, 0)), pod.pending("ErrImagePull")
    if recovers:
        story.wait(1), pod.run(), web.set(**replicas(1, 1))
    assert (story.record(web)["health"] == "Healthy", soaking.after(1)) == (recovers, "failed")
    assert soaking.last.words.startswith("Degraded during the soak")
    assert soaking.last.record.value.causes[0].reason == "ErrImagePull"


@pytest.mark.parametrize("change", ["seen blip", "unseen blip", "generation", "outdated data", "new collector"])
def test_what_is_no_fault_starts_the_time_again(story, change):
    web, *_ = story.service()
    soaking = Soaking(story, web)
    soaking.after(0), soaking.after(50)
    if change.endswith("blip"):
        web.set(**replicas(2, 1))
        assert change == "unseen blip" or soaking.after(20) == "waiting"
        story.wait(1), web.set(**replicas(2, 2))
    elif change == "generation":
        web.set(generation=2, status={"observedGeneration": 2})
    elif change == "outdated data":
        assert soaking.after(20, watched_since=None) == "waiting"
    assert soaking.needs_the_whole_soak(watched_since=45 if change == "new collector" else 0)


def test_a_crash_from_before_the_wait_that_arrives_late_does_not_count(story):
    web, _, (pod,) = story.service()
    soaking = Soaking(story, web, started_at=START + 30)
    soaking.after(10, watched_since=None), pod.restart(), story.wait(30)
    assert soaking.needs_the_whole_soak()


def test_a_deletion_fails_it(story):
    web, *_ = story.service()
    soaking = Soaking(story, web)
    soaking.after(1), story.wait(5), web.delete()
    assert soaking.after(1) == "failed"


def test_what_succeeds_needs_no_soak_and_may_be_removed(story):
    job, run = story.job(), story.add("Widget", "run", status={"phase": "Running"})
    both = Soaking(story, job), Soaking(story, run)
    assert [one.after(1) for one in both] == ["waiting", "waiting"]
    job.set(status={"active": 0, "conditions": [condition("Complete")]}), run.set(status={"phase": "Succeeded"})
    assert [one.after(1) for one in both] == ["passed", "passed"]
    job.delete(), run.delete()
    assert [one.after(1) for one in both] == ["passed", "passed"]


def test_a_health_that_was_asked_for_is_no_failure(story):
    web, _, (pod,) = story.service()
    soaking = Soaking(story, web, healths=[Health.HEALTHY, Health.DEGRADED])
    soaking.after(0), story.wait(5), web.set(**replicas(1, 1)), pod.restart()
    assert soaking.after(55) == "passed"
