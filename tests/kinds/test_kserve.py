"""What an InferenceService needs to serve, and what explains it where no Pod does."""

from tests.diagnosis.story import cases, condition


@cases(
    "component, answer, available",
    {
        "a transformer": ("transformer", ["Degraded", "transformer NotReady"], False),
        "an explainer": ("explainer", ["Healthy"], True),
    },
)
def test_only_what_every_request_passes_through_must_be_ready(story, component, answer, available):
    service, pod = story.model(component)
    _, other = pod("predictor").run(), pod(component).run()
    story.wait(100), other.ready(False)
    assert (story.wait(60).answer(service), story.record(service)["available"]) == (answer, available)


def test_one_ready_transformer_is_enough(story):
    service, pod = story.model("transformer")
    pod("predictor").run(), pod("transformer").run(), pod("transformer2").run().ready(False)
    assert story.wait(600).serving(service) == ("Healthy", True)


@cases(
    "progress, answer",
    {
        "it goes on": (condition("Progressing", reason="ReplicaSetUpdated"), ["Progressing"]),
        "it is late": (
            condition("Progressing", "False", reason="ProgressDeadlineExceeded", message="timed out"),
            ["Degraded", "m ProgressDeadlineExceeded"],
        ),
    },
)
def test_only_the_deployment_shows_how_a_raw_rollout_goes(story, progress, answer):
    service, pod = story.model()
    pod("predictor").run()
    status = {"replicas": 2, "updatedReplicas": 1, "conditions": [progress]}
    story.add("Deployment", "m-predictor", service, status=status, labels={"serving.kserve.io/inferenceservice": "m"})
    assert (story.answer(service), story.record(service)["available"]) == (answer, True)


UNREADY = [
    condition("Ready", "False", reason="Repeated", message="no route"),
    condition("PredictorRouteReady", "False", reason="RevisionMissing", message="no route"),
    condition("LatestDeploymentReady", "Unknown"),
]


@cases(
    "transition, words",
    {
        "the model failed": ("BlockedByFailedLoad", ("ModelLoadFailed", "no weights")),
        "the model failed before": ("UpToDate", ("RevisionMissing", "no route")),
    },
)
def test_its_own_words_are_the_models_failure_or_else_the_most_specific_condition(story, transition, words):
    model = {"transitionStatus": transition, "lastFailureInfo": {"reason": "ModelLoadFailed", "message": "no weights"}}
    service = story.add("InferenceService", "m", status={"conditions": UNREADY, "modelStatus": model})
    assert story.cause(service, "code", "reason", "message") == ("OwnStatus", *words)
