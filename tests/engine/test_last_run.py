"""Stories in which a shortcut could miss a change. `Story.record` replays each with and without the shortcuts."""

from statusflow.engine.policy import Policy
from tests.diagnosis.story import RULES
from tests.support.rule_inputs import replayed_both_ways


def test_a_crashed_pod_that_was_taken_out_of_its_root_is_later_known_to_be_gone(story):
    web, _, (crashed, other) = story.service(count=2)
    crashed.crash_after(1000)
    story.wait(10), crashed.set(ownerReferences=[])  # as when its labels are removed, to debug it
    assert not story.record(web)["recent_crash"].get("gone")

    story.wait(10), crashed.delete()
    story.wait(10), other.set({"nodeName": "node-3"})
    assert story.record(web)["recent_crash"]["gone"]


def test_a_crashed_pod_that_a_crowded_shard_has_dropped_is_not_taken_to_be_there(story):
    web, _, (crashed, _) = story.service("StatefulSet", count=2)
    crashed.crash_after(1000)
    story.wait(1000)
    _, other_maker, _ = story.service(name="other")
    for number in range(40):  # broken Pods are worth more than one that has recovered
        story.wait(1).pod(f"other-{number}", other_maker).pending("ErrImagePull")
    story.wait(1).pod("new", web).run()

    records = replayed_both_ways(story.events, RULES, Policy(max_shard_objects=20)).current.values()

    (record,) = (one for one in records if one["resource"]["uid"] == web.metadata["uid"])
    assert (record["truncated"], record["recent_crash"]["gone"]) == (True, True)
