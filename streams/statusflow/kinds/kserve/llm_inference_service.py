"""KServe's LLMInferenceService: model servers in Deployments or LeaderWorkerSets, behind a router and its scheduler."""

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.activity import Activity
from statusflow.kinds.children.pod_facts import AuxiliaryPodFacts
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.declaration import DEPLOYMENT, POD, ChildRule, Kind, Reads
from statusflow.kinds.kubernetes import resolver_of
from statusflow.kinds.kubernetes.words import detailed, not_observed
from statusflow.kinds.leader_worker_set import LEADER_WORKER_SET
from statusflow.kinds.resolver import Verdict
from statusflow.model.health import Health

LLM_INFERENCE_SERVICE = ("serving.kserve.io", "LLMInferenceService")


class _Spec(Fields):
    replicas: Int | None = None


class _Status(Fields):
    observed_generation: Int | None = None
    conditions: list[Condition] = []
    url: str = ""


_spec = Reader(_Spec)
_status = Reader(_Status)
_STOP = "serving.kserve.io/stop"
_READS = Reads(spec=[_Spec], status=[_Status], annotations=[_STOP])


def llm_inference_service(event: WatchEvent) -> Verdict:
    status = _status(event.status)
    conditions = {condition.type: condition.status for condition in status.conditions}
    return detailed(_table(event, status), conditions=conditions, url=status.url or None)


def _table(event: WatchEvent, status: _Status) -> Verdict:
    ready = find(status.conditions, "Ready") or Condition()
    word = "Ready" if ready.status == "True" else "NotReady"
    refused = find(status.conditions, "PresetsCombined", "False")

    if _is_stopped(event):
        return Verdict("Stopped", Health.SUSPENDED, "Stopped", "The service is stopped")
    if _is_behind(event, status):
        waiting = not_observed(event.metadata.generation)
        return Verdict(word, waiting.health, waiting.reason, waiting.message)
    # Ready may not reflect this condition, but the controller cannot proceed without it. The reason "Stopped" stays
    # after the annotation is removed.
    if refused and refused.reason != "Stopped":
        return Verdict(word, Health.DEGRADED, refused.reason or "InvalidConfig", refused.message)
    if ready.status == "True":
        return Verdict(word, Health.HEALTHY, "Ready")
    if ready.reason == "ProgressDeadlineExceeded":
        return Verdict(word, Health.DEGRADED, ready.reason, ready.message)
    return Verdict(word, Health.PROGRESSING, ready.reason or "Pending", ready.message)


def _is_stopped(event: WatchEvent) -> bool:
    return event.metadata.annotations.get(_STOP, "").lower() == "true"


def _is_behind(event: WatchEvent, status: _Status) -> bool:
    return status.observed_generation is not None and status.observed_generation < (event.metadata.generation or 0)


def activity(event: WatchEvent) -> Activity:
    status = _status(event.status)
    return Activity(
        wants_to_serve=not _is_stopped(event) and _spec(event.spec).replicas != 0,
        serving=find(status.conditions, "Ready", "True") is not None,
        # Ready turns False once too few replicas are left. The rest still serve, as long as the router is ready.
        pods_decide=not find(status.conditions, "RouterReady", "False"),
        rolling=_is_behind(event, status),
    )


def _is_auxiliary(event: WatchEvent) -> bool:
    """Returns whether the Pod cannot answer a request alone, like the scheduler, a worker or a prefill server."""
    labels = event.metadata.labels
    answers = labels.get("kserve.io/component") == "workload" and labels.get("llm-d.ai/role") != "prefill"
    return labels.get("app.kubernetes.io/part-of") == "llminferenceservice" and not answers


KINDS = [
    Kind(
        LLM_INFERENCE_SERVICE,
        resolver_of(llm_inference_service),
        reads=_READS,
        children=[
            ChildRule(DEPLOYMENT),
            ChildRule(LEADER_WORKER_SET),
            ChildRule(POD, label="app.kubernetes.io/name", facts=AuxiliaryPodFacts, when=_is_auxiliary),
        ],
        activity=activity,
        short_names=["llmisvc"],
    )
]
