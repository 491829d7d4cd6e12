"""An autoscaler may be without metrics while its target starts."""

from tests.diagnosis.story import cases, condition


@cases(
    "reason, seconds, health",
    {
        "no metrics yet": ("FailedGetResourceMetric", 599, "Progressing"),
        "no metrics for ten minutes": ("FailedGetResourceMetric", 600, "Degraded"),
        "no external metrics yet": ("FailedGetExternalMetric", 599, "Progressing"),
        "waiting cannot mend a selector": ("InvalidSelector", 0, "Degraded"),
        "its target is scaled to zero": ("ScalingDisabled", 600, "Healthy"),
    },
)
def test_its_health(story, reason, seconds, health):
    conditions = [condition("AbleToScale"), condition("ScalingActive", "False", 0, reason=reason)]
    autoscaler = story.add("HorizontalPodAutoscaler", "h", status={"conditions": conditions})
    assert story.wait(seconds).record(autoscaler)["health"] == health
