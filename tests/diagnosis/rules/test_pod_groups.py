"""Plain Pods that Kueue holds as a group."""

from tests.diagnosis.story import cases, condition

PENDING = condition("QuotaReserved", "False", reason="Pending", message="insufficient quota")


@cases(
    "group, said, code, is_stuck",
    {
        "held": ("ranks", PENDING, "Queued", False),
        "admitted, and still gated": ("ranks", condition("Admitted"), "SchedulingGated", True),
        "another group is held": ("others", PENDING, "SchedulingGated", True),
    },
)
def test_a_gated_pod_waits_on_purpose_while_its_group_is_held(story, group, said, code, is_stuck):
    story.add("Workload", group, status={"conditions": [said]})
    gated = {"schedulingGates": [{"name": "kueue.x-k8s.io/admission"}], "restartPolicy": "Never"}
    pod = story.pod("p", None, "", gated, labels={"kueue.x-k8s.io/pod-group-name": "ranks"})
    pod.set(status={"phase": "Pending"})
    assert (story.wait(3600).record(pod)["stuck"], story.cause(pod, "code")) == (is_stuck, (code,))
