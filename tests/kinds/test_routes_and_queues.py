"""The Gateway API's routes, Kueue's ClusterQueue, and an operator's error that is only a start."""

from tests.diagnosis.story import cases, condition

ACCEPTED = condition("Accepted", "True", 0)
NO_BACKEND = condition("ResolvedRefs", "False", 0, reason="BackendNotFound")
NO_FLAVOR = condition("Active", "False", 0, reason="FlavorNotFound")


def verdict(story, thing):
    record = story.record(thing)
    return record["health"], record["reason"]


@cases(
    "parents, seconds, health, reason",
    {
        "accepted": ([[ACCEPTED]], 600, "Healthy", "Accepted"),
        "no Gateway has answered": ([], 600, "Healthy", "NoStatus"),
        "no backend": ([[ACCEPTED, NO_BACKEND]], 60, "Degraded", "BackendNotFound"),
        "its Service may be on its way": ([[ACCEPTED, NO_BACKEND]], 59, "Progressing", "BackendNotFound"),
        "one Gateway refuses it": ([[ACCEPTED], [condition("Accepted", "False", 0)]], 60, "Degraded", "NotAccepted"),
        "a Gateway that it has left": (
            [[ACCEPTED | {"observedGeneration": 2}], [NO_BACKEND | {"observedGeneration": 1}]],
            60,
            "Healthy",
            "Accepted",
        ),
    },
)
def test_a_route(story, parents, seconds, health, reason):
    route = story.add("HTTPRoute", "chat", status={"parents": [{"conditions": one} for one in parents]}, generation=2)
    assert verdict(story.wait(seconds), route) == (health, reason)


@cases(
    "active, seconds, health, reason",
    {
        "active": (condition("Active"), 600, "Healthy", "Active"),
        "no such flavor": (NO_FLAVOR, 120, "Degraded", "FlavorNotFound"),
        "its flavor may be on its way": (NO_FLAVOR, 119, "Progressing", "FlavorNotFound"),
        "somebody stopped it": (condition("Active", "False", 0, reason="Stopped"), 600, "Suspended", "Stopped"),
    },
)
def test_a_cluster_queue(story, active, seconds, health, reason):
    queue = story.add("ClusterQueue", "gpus", status={"conditions": [active]})
    assert verdict(story.wait(seconds), queue) == (health, reason)


@cases("reason, health", {"a start": ("OperandNotReady", "Progressing"), "an error": ("ReconcileFailed", "Degraded")})
def test_an_error_condition(story, reason, health):
    conditions = [condition("Ready", "False", reason="Error"), condition("Error", reason=reason)]
    assert story.record(story.add("Widget", "w", status={"conditions": conditions}))["health"] == health
