"""What an autoscaler says of a Pod that no Node fits."""

from tests.diagnosis.story import cases


@cases(
    "reasons, added",
    {
        "a Node is coming": (["TriggeredScaleUp"], " TriggeredScaleUp"),
        "none would help": (["NotTriggerScaleUp"], " NotTriggerScaleUp"),
        "Karpenter": (["Nominated"], " Nominated"),
        "the latest word": (["TriggeredScaleUp", "NotTriggerScaleUp"], " NotTriggerScaleUp"),
        "no autoscaler's": (["FailedBinding"], ""),
    },
)
def test_it_is_added_to_the_schedulers_message_until_the_pod_has_a_node(story, reasons, added):
    job = story.job()
    pod = story.pod("p", job).unschedulable("No Node fits.")
    for reason in reasons:
        story.wait(10), pod.warn(reason, reason, level="Normal")
    assert story.wait(300).cause(job, "code", "message") == ("Unschedulable", f"No Node fits.{added}")
    pod.set({"nodeName": "new"}, {"conditions": []}).pending()
    assert (story.wait(300).answer(job), story.healths(job)) == (["Progressing"], ["Progressing"])
