"""A site on which all that belongs to one team has `private` in its name, and the other team has a token of its own."""

import time

from statusflow.records.scope import Grant, Scope
from statusflow.web.http.access_file import AccessRules
from tests.diagnosis.story import Story, condition, gpus, replicas
from tests.notify.support import Service, failed_job, lose, take_events
from tests.support.objects import START

OWN_TOKEN = "own-0123456789abcdef"
OWN, ADMIN = {"Authorization": f"Bearer {OWN_TOKEN}"}, {"Authorization": "Bearer s3cret"}
GRANTS = {
    "namespace": Grant(["default"], ["m*"]),
    "label": Grant(["*", "!private-*"], labels={"team": ["nlp"]}),
}
HINT = "It is number 2 in the ClusterQueue shared. Quota there is held by Job own-holder and Job {} in this namespace."


def queued_job(story, name, team, namespace="ml", holds=None):
    """It waits, unless it holds that many GPUs."""
    job = story.add("Job", name, spec={"suspend": holds is None}, labels={"team": team}, namespace=namespace)
    status = {"conditions": [condition("QuotaReserved", "False", story.now, reason="Pending", message="no quota")]}
    if holds is not None:
        usage = [{"resourceUsage": {"nvidia.com/gpu": str(holds)}}]
        status = {
            "conditions": [condition(type, seconds=story.now) for type in ("QuotaReserved", "Admitted")],
            "admission": {"clusterQueue": "shared", "podSetAssignments": usage},
        }
    return story.add("Workload", f"job-{name}", job, spec={"queueName": "q"}, status=status, namespace=namespace)


def start(start_site, by="namespace", **options):
    """A Node is lost under both teams, and a registry fails for both. With `label`, they share a namespace."""
    site = start_site(token="s3cret", rules=AccessRules({OWN_TOKEN: Scope((GRANTS[by],))}), **options)
    theirs = "ml" if by == "label" else "private-ns"
    story = Story()
    story.now = int(time.time() - START) - 900
    node = story.node("gpu-7")

    def service(name, on="gpu-7"):
        team, namespace = ("nlp", "ml") if name.startswith("own") else ("private-team", theirs)
        made = Service(story, name, team, on, namespace=namespace)
        made.pod.set(gpus(1 if team == "nlp" else 8))
        return made

    on_node = [service(name) for name in ("private-a", "private-b", "own-web")]
    pulling = [service(name, "cpu-1") for name in ("private-c", "private-d", "own-api")]
    queued_job(story, "own-holder", "nlp", holds=2)
    queued_job(story, "private-holder", "private-team", theirs, holds=8)
    queued_job(story, "private-too", "private-team", theirs, holds=4)
    waiter = queued_job(story, "own-waiter", "nlp")
    waiter.evidence("Queue", message=HINT.format("private-holder" if by == "label" else "own-other"))
    site.feed(*take_events(story), ago=900)

    story.wait(300), lose(node, on_node), pulling[0].fail_to_pull(), pulling[1].fail_to_pull()
    site.feed(*take_events(story), ago=600)
    story.wait(30), pulling[2].fail_to_pull()
    failed_job(story, "private-job", labels={"team": "private-team"}, namespace=theirs)
    site.feed(*take_events(story), ago=570)

    story.add("Deployment", "private-far", **replicas(1, 1), labels={"team": "nlp"})
    site.feed(*(event | {"cluster": "private-cluster"} for event in take_events(story)), ago=500)
    site.hear("private-cluster", ago=400)
    site.hear(watched=900, problem="pods in private-ns: forbidden")
    return site
