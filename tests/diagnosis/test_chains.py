"""One answer for the thing that a person made."""

import itertools

import pytest

from tests.diagnosis.story import Story, condition


def top(story, thing):
    part_of = story.record(thing)["resource"]["part_of"]
    return part_of and part_of["name"]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_a_cause_reaches_the_top_in_any_order(story, order):
    job = story.add("RayJob", "score")
    cluster = story.add("RayCluster", "ray", job)
    story.pod("head", cluster).pending("ImagePullBackOff")
    story.events = [story.events[n] for n in order]

    assert story.answer(job) == story.answer(cluster) == ["Degraded", "head ImagePullBackOff"]
    assert (top(story, job), top(story, cluster)) == (None, "score")
    assert (story.record(job)["chain"], story.record(cluster)["chain"]) == ([{"kind": "RayCluster", "name": "ray"}], [])


def test_a_childs_own_failure_does_not_rise(story):
    owner = story.add("JobSet", "set")
    story.add("Job", "attempt", owner, status={"conditions": [condition("Failed")]})
    assert story.answer(owner) == ["Progressing"]


def test_causes_pass_a_kind_without_a_rule_but_tops_end_below_it(story):
    widget = story.add("Widget", "app", status={"conditions": [condition("Ready")]})
    between = story.add("StatefulSet", "db", widget)
    story.pod("db-0", between).pending("ErrImagePull")
    assert (story.answer(widget), top(story, between)) == (["Degraded", "db-0 ErrImagePull"], None)


def test_a_run_stands_alone_and_still_has_its_schedules_labels(story):
    schedule = story.add("CronJob", "nightly", status={"active": [{}]}, labels={"team": "data"})
    run = story.add("Job", "nightly-1", schedule)
    story.pod("p", run).pending("ErrImagePull")
    assert (story.answer(schedule), story.answer(run)) == (["Healthy"], ["Degraded", "p ErrImagePull"])
    assert (top(story, run), story.record(run)["resource"]["labels"]) == (None, {"team": "data"})


def test_labels_are_its_own_then_its_owners_then_its_namespaces(story):
    name, part = "app.kubernetes.io/name", "app.kubernetes.io/part-of"
    owner = story.add("JobSet", "set", labels={name: "theirs", part: "llm"})
    job = story.add("Job", "one", owner, labels={name: "mine"})
    namespace = story.add("Namespace", "ml", labels={"team": "nlp", "app.kubernetes.io/managed-by": "flux"})
    assert story.record(job)["resource"]["labels"] == {name: "mine", part: "llm", "team": "nlp"}

    namespace.set(labels={"team": "vision"})
    assert story.record(job)["resource"]["labels"]["team"] == "vision"
    owner.set(labels={"team": "speech"})
    assert story.record(job)["resource"]["labels"] == {name: "mine", "team": "speech"}
    assert len(story.told(job)) == 1


def test_an_orphaned_middle_takes_its_pods_along(story):
    job = story.add("RayJob", "score")
    cluster = story.add("RayCluster", "ray", job)
    story.pod("head", cluster).pending("ImagePullBackOff")
    cluster.set(ownerReferences=[])
    assert (story.answer(job), top(story, cluster)) == (["Progressing"], None)


def test_a_part_does_not_become_a_top_while_its_top_is_deleted(story):
    owner = story.add("JobSet", "set")
    job = story.add("Job", "one", owner)
    owner.delete()
    job.set(status={"conditions": [condition("Failed")]}).delete()
    assert {data["resource"]["part_of"]["name"] for data in story.told(job)} == {"set"}


def test_a_failure_keeps_its_causes_when_the_middle_is_deleted(story):
    job = story.add("RayJob", "score")
    cluster = story.add("RayCluster", "ray", job)
    head = story.pod("head", cluster).fail(137, "OOMKilled")
    cluster.delete(), head.delete()
    job.set(status={"jobDeploymentStatus": "Failed"})
    assert story.answer(job) == ["Failed", "head OOMKilled"]


@pytest.mark.parametrize("length", [1, 2, 30])
def test_a_cycle_of_owners_ends(length):
    story = Story()
    ring = [story.add("StatefulSet", "s0")]
    for n in range(1, length):
        ring.append(story.add("StatefulSet", f"s{n}", ring[-1]))
    story.pod("p", ring[-1]).pending("ErrImagePull")
    ring[0].set(ownerReferences=[ring[-1].reference | {"controller": True}])

    assert story.answer(ring[-1]) == ["Degraded", "p ErrImagePull"]
    assert length > 2 or top(story, ring[0]) is None
