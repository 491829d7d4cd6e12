"""Three Nodes go dark in one cluster, and only one of them is worth an alert."""

from tests.support.objects import deployment, event, owned_by, pod

TEAMS = [f"team-{n}" for n in range(12)]
"""These namespaces fall on all of four partitions, so both workers have roots however those are assigned."""


def node(name, ready, **spec):
    return event(
        "v1", "Node", name, namespace="", spec=spec, status={"conditions": [{"type": "Ready", "status": ready}]}
    )


def pod_on(node, name, **more):
    placed = pod(name, **more)
    placed["object"]["spec"]["nodeName"] = node
    return placed


def before():
    """`lost` has a Deployment of each team, `drained` has three more, and `empty` only what every Node has."""
    yield from (node(name, "True") for name in ("lost", "drained", "empty"))
    for name, teams in (("lost", TEAMS), ("drained", TEAMS[:3])):
        for team in teams:
            yield pod_on(name, f"{name}-{team}-1", of=f"{name}-{team}", namespace=team)
            yield deployment(f"{name}-{team}", namespace=team)
    for team in TEAMS[:3]:
        yield pod_on(
            "empty", f"static-{team}", of=None, namespace=team, ownerReferences=owned_by("v1", "Node", "empty")
        )
        owner = owned_by("apps/v1", "DaemonSet", f"agent-{team}")
        yield pod_on("empty", f"agent-{team}-1", of=None, namespace=team, ownerReferences=owner)
        yield _daemon_set(team, ready=1)


def outage():
    yield node("drained", "True", unschedulable=True)
    for team in TEAMS[:3]:
        name = f"drained-{team}"
        yield pod_on("drained", f"{name}-1", of=name, namespace=team, type="DELETED")
        yield deployment(name, namespace=team, available=0)
        yield pod_on("spare", f"{name}-2", of=name, namespace=team)
        yield deployment(name, namespace=team)
    yield from (node("drained", "Unknown", unschedulable=True), node("empty", "Unknown"), node("lost", "Unknown"))
    yield from (_daemon_set(team, ready=0) for team in TEAMS[:3])
    yield from (deployment(f"lost-{team}", namespace=team, available=0) for team in TEAMS)


def _daemon_set(team, ready):
    status = {"desiredNumberScheduled": 1, "updatedNumberScheduled": 1, "numberAvailable": ready, "numberReady": ready}
    return event("apps/v1", "DaemonSet", f"agent-{team}", namespace=team, status=status)
