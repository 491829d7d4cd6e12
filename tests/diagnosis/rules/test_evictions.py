"""An eviction that only the Pod's Events show."""

from tests.diagnosis.story import FAILED, cases, replicas


@cases(
    "message, code, subject",
    {
        "the Node ran short": ("The node was low on resource: memory.", "Evicted", {"kind": "Node", "name": "node-1"}),
        "its own limit": ('Usage of EmptyDir volume "tmp" exceeds the limit "1Gi".', "EvictedForOwnLimit", None),
    },
)
@cases("end", {"it exits with 0": lambda pod: pod.succeed(), "it is killed": lambda pod: pod.fail(137)})
def test_the_event_explains_the_exit(story, end, message, code, subject):
    web, _, (pod, _) = story.service(count=2)
    story.wait(100), pod.warn("Evicted", message), web.set(**replicas(2, 1))
    assert story.answer(web) == ["Progressing"]
    end(pod)
    assert story.answer(web) == ["Progressing", "web-0 Evicted"]
    assert story.cause(web, "code", "message", "subject") == (code, message, subject)


@cases(
    "reason, message",
    {
        "Karpenter": ("Evicted", "Evicted pod: Underutilized"),
        "the cluster autoscaler": ("ScaleDown", "deleting pod for node scale down"),
    },
)
def test_an_autoscaler_says_why_once_the_pod_is_being_removed(story, reason, message):
    job = story.job()
    pod = story.pod("p", job).run()
    story.wait(100), pod.warn(reason, message, level="Normal")
    assert story.answer(job) == ["Progressing"]
    pod.disrupt("EvictionByEvictionAPI").terminate().delete(), job.set(status=FAILED)
    code, said = story.cause(job, "code", "message")
    assert (code, said.endswith(message)) == ("DisruptionTarget", True)
