"""A Pod that waits for a claim names it."""

from tests.diagnosis.story import cases, condition

VOLUMES = {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]}
SUBJECT = {"kind": "PersistentVolumeClaim", "name": "data", "storage_class": "fast"}


def unbound(story):
    return story.add("PersistentVolumeClaim", "data", spec={"storageClassName": "fast"}, status={"phase": "Pending"})


def test_the_pod_names_its_claim_until_that_is_bound(story):
    claim = story.add("PersistentVolumeClaim", "data", status={"phase": "Pending"})
    job = story.add("Job", "train", status={"active": 1})
    unscheduled = condition("PodScheduled", "False", reason="Unschedulable", message="0/3 nodes are available")
    pod = story.pod("p", job, "", {"volumes": [{"persistentVolumeClaim": {"claimName": "data"}}]})
    pod.set(status={"phase": "Pending", "conditions": [unscheduled]})
    assert story.record(job)["causes"][0]["message"] == "0/3 nodes are available"

    claim.warn("ProvisioningFailed", "no such class")
    said = "PersistentVolumeClaim data is not bound (ProvisioningFailed: no such class). 0/3 nodes are available"
    assert story.wait(60).record(job)["causes"][0]["message"] == said
    assert story.answer(claim) == ["Progressing", "data ProvisioningFailed"]
    claim.set(status={"phase": "Bound"})
    assert story.record(job)["causes"][0]["message"] == "0/3 nodes are available"


@cases(
    "message, code, subject",
    {
        "the scheduler blames a claim": ("pod has unbound immediate PersistentVolumeClaims", "ClaimUnbound", SUBJECT),
        "the claim only waits for its consumer": ("Insufficient nvidia.com/gpu", "Unschedulable", None),
    },
)
def test_a_claim_without_events_is_blamed_only_by_the_scheduler(story, message, code, subject):
    _, job = unbound(story), story.job()
    story.pod("p", job, spec=VOLUMES).unschedulable(message)
    assert story.cause(job, "reason", "code", "subject") == ("Unschedulable", code, subject)


def test_a_pod_without_a_cause_takes_its_claims_event_and_becomes_stuck(story):
    claim, job = unbound(story), story.job()
    story.pod("p", job, spec=VOLUMES).pending(), claim.warn("ProvisioningFailed", "out of space")
    assert story.wait(59).answer(job) == ["Progressing"]
    assert story.wait(1).cause(job, "reason", "code", "subject") == ("ProvisioningFailed", "ClaimUnbound", SUBJECT)
    assert (story.wait(900).record(job)["stuck"], story.healths(job)) == (True, ["Progressing"])


@cases("reason, is_stuck", {"no volume fits": ("FailedBinding", True), "no consumer": ("WaitForFirstConsumer", False)})
def test_a_claim_becomes_stuck_unless_it_waits_for_a_consumer(story, reason, is_stuck):
    claim = unbound(story)
    claim.warn(reason, "waiting", level="Normal")
    assert story.wait(3600).record(claim)["stuck"] is is_stuck


def test_the_nearest_volume_is_told_until_the_claim_is_bound(story):
    claim, job, nearest = unbound(story), story.job(), "The nearest volume, pv-1, has only 5Gi."
    story.pod("p", job, spec=VOLUMES).unschedulable("pod has unbound immediate PersistentVolumeClaims")
    claim.warn("FailedBinding", "no volumes", level="Normal"), claim.evidence("Volumes", message=nearest)
    assert [nearest[:-1] in story.wait(60).cause(one, "message")[0] for one in (job, claim)] == [True, True]
    claim.set(status={"phase": "Bound"})
    assert (story.answer(claim), story.cause(job, "code")) == (["Healthy"], ("Unschedulable",))


@cases("quota", {"a quota refuses it": "The ResourceQuota disks has no claims left.", "nobody made it": ""})
def test_a_claim_that_does_not_exist(story, quota):
    job, said = story.job(), '0/3 nodes are available: persistentvolumeclaim "data" not found.'
    story.pod("p", job, spec=VOLUMES).unschedulable(said).evidence("StorageQuota", message=quota)
    subject = {"kind": "PersistentVolumeClaim", "name": "data"}
    assert story.cause(job, "code", "subject", "message") == ("ClaimMissing", subject, f"{said} {quota}".strip())
