"""A wait or an end that someone chose is not a fault."""

from tests.diagnosis.story import cases


def step(**more):
    return {"phase": "Running", "nodes": {"a": {"type": "Pod", "phase": "Pending", **more}}}


@cases(
    "status, is_stuck",
    {
        "behind a mutex": ({"phase": "Pending", "message": "Waiting for ml/Mutex/db lock. Lock status: 0/1"}, False),
        "behind the limit on parallel Workflows": (
            {"phase": "Pending", "message": "Workflow processing has been postponed because too many are running"},
            False,
        ),
        "a step behind a semaphore": (step(synchronizationStatus={"waiting": "ml/ConfigMap/limits/gpu"}), False),
        "a step that waits for no lock": (step(), True),
        "another message": ({"phase": "Pending", "message": "Waiting for a volume"}, True),
    },
)
def test_a_workflow_that_waits_for_a_lock_is_not_stuck(story, status, is_stuck):
    flow = story.add("Workflow", "w", status=status)
    assert story.wait(3600).record(flow)["stuck"] is is_stuck


@cases(
    "strategy, is_stuck",
    {
        "a step's analysis": ({"canary": {"currentStepAnalysisRunStatus": {"status": "Running"}}}, False),
        "an experiment": ({"canary": {"currentExperiment": "e"}}, False),
        "an analysis before promotion": (
            {"blueGreen": {"prePromotionAnalysisRunStatus": {"status": "Pending"}}},
            False,
        ),
        "an analysis after promotion": (
            {"blueGreen": {"postPromotionAnalysisRunStatus": {"status": "Running"}}},
            False,
        ),
        "an analysis that is over": ({"canary": {"currentStepAnalysisRunStatus": {"status": "Successful"}}}, True),
        "one in the background": ({"canary": {"currentBackgroundAnalysisRunStatus": {"status": "Running"}}}, True),
    },
)
def test_a_rollout_that_waits_for_an_analysis_is_not_stuck(story, strategy, is_stuck):
    rollout = story.add("Rollout", "r", status={"phase": "Progressing", "readyReplicas": 1, **strategy})
    assert story.wait(3600).record(rollout)["stuck"] is is_stuck


@cases(
    "kind, spec, status, is_stopped",
    {
        "a stopped Workflow": ("Workflow", {"shutdown": "Stop"}, {"phase": "Failed"}, True),
        "a terminated Workflow": ("Workflow", {"shutdown": "Terminate"}, {"phase": "Failed"}, True),
        "a failed Workflow": ("Workflow", {}, {"phase": "Failed"}, False),
        "a stopped RayJob": ("RayJob", {}, {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}, True),
        "a failed RayJob": ("RayJob", {}, {"jobDeploymentStatus": "Complete", "jobStatus": "FAILED"}, False),
    },
)
def test_a_stopped_job_has_failed_and_opens_no_episode(story, kind, spec, status, is_stopped):
    job = story.add(kind, "j", spec=spec)
    story.pod("p", job).run().fail(143)
    record = story.record(job.set(status=status))
    code = "StoppedOnRequest" if is_stopped else "ContainerFailed"
    assert (record["health"], record["causes"][0]["code"], record["episode"] is None) == ("Failed", code, is_stopped)
