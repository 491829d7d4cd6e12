"""What real Kueue and KubeRay controllers did. tests/data/controllers/README.md tells the stories."""

import itertools

from statusflow import custom_rules
from tests.support.cases import json_lines
from tests.support.objects import Replayed
from tests.support.programs import DATA


class Recording:
    def __init__(self, name):
        events = json_lines((DATA / "controllers" / f"{name}.jsonl").read_text())
        replayed = Replayed(events, rules=custom_rules.load([]))
        assert not replayed.rejected
        self.changes = [change["data"] for change in replayed.changes]
        self.records = {_key(record): record for record in replayed.current.values()}

    def story(self, kind, name):
        """Each health in turn, with the reason of its first cause."""
        own = (change for change in self.changes if _key(change) == (kind, name))
        steps = (" ".join([change["health"], *(cause["reason"] for cause in change["causes"][:1])]) for change in own)
        return [step for step, _ in itertools.groupby(steps)]


def _key(record):
    return record["resource"]["kind"], record["resource"]["name"]


def test_a_job_that_is_admitted_at_once_has_no_cause():
    assert Recording("kueue-jobs").story("Job", "first") == ["Progressing", "Suspended", "Progressing", "Succeeded"]


def test_a_job_is_held_for_quota_and_admitted_and_preempted():
    recording = Recording("kueue-jobs")
    assert recording.story("Job", "second") == [
        *("Progressing", "Suspended", "Suspended Pending"),
        *("Suspended", "Progressing"),
        *("Progressing Preempted", "Suspended Preempted"),
    ]
    evicted, refused = recording.records["Job", "second"]["causes"]
    assert (evicted["kind"], evicted["reason"]) == ("Workload", "Preempted")
    assert "insufficient unused quota for cpu" in refused["message"]


def test_a_job_names_the_queue_that_is_missing():
    record = Recording("kueue-jobs").records["Job", "misfiled"]
    assert (record["health"], record["causes"][0]["message"]) == ("Suspended", "LocalQueue reserch doesn't exist")


def test_a_ray_job_that_starts_well_raises_nothing():
    assert Recording("kuberay-jobs").story("RayJob", "tune") == ["Progressing", "Succeeded"]


def test_a_ray_job_blames_the_head_that_cannot_pull_its_image():
    recording = Recording("kuberay-jobs")
    assert recording.story("RayJob", "typo") == ["Progressing", "Degraded ErrImagePull"]
    assert [cause["container"] for cause in recording.records["RayJob", "typo"]["causes"]] == ["ray-head"]
    tops = {key for key, record in recording.records.items() if not record["resource"].get("part_of")}
    assert tops == {("RayJob", "tune"), ("RayJob", "typo")}


def test_a_ray_service_serves_through_an_unhealthy_application_and_a_bad_upgrade():
    recording = Recording("kuberay-service")
    assert recording.story("RayService", "chat") == [
        *("Progressing", "Healthy"),
        *("Degraded ApplicationUnhealthy", "Healthy"),
        *("Progressing", "Degraded ErrImagePull"),
    ]
    record = recording.records["RayService", "chat"]
    assert record["available"] is True
    assert record["causes"][0]["name"].startswith(record["details"]["pending_cluster"])
