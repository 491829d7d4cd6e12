"""Stories in which a shortcut could miss a change. `Story.record` replays each with and without the shortcuts."""


def test_a_crashed_pod_that_was_taken_out_of_its_root_is_later_known_to_be_gone(story):
    web, _, (crashed, other) = story.service(count=2)
    crashed.crash_after(1000)
    story.wait(10), crashed.set(ownerReferences=[])  # as when its labels are removed, to debug it
    assert not story.record(web)["recent_crash"].get("gone")

    story.wait(10), crashed.delete()
    story.wait(10), other.set({"nodeName": "node-3"})
    assert story.record(web)["recent_crash"]["gone"]
