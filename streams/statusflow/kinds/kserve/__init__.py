"""KServe InferenceServices: propagate from Knative, judge as Argo CD does, and note rollout milestones."""

from typing import Any

from msgspec import Struct, structs

from statusflow.ingest.events import GroupKind, WatchEvent
from statusflow.kinds.children.pod_facts import AuxiliaryPodFacts, FrontPodFacts
from statusflow.kinds.conditions import find
from statusflow.kinds.declaration import DEPLOYMENT, POD, REPLICA_SET, ChildRule, Kind, Test, controlled_by
from statusflow.kinds.kserve import facts, propagation, rollout, verdict
from statusflow.kinds.kserve.facts import Component, InferenceService, Status
from statusflow.kinds.resolver import Context, Resolver, Verdict
from statusflow.model.health import Health

KNATIVE_SERVICE = ("serving.knative.dev", "Service")

_LABELS = {
    (group, "InferenceService"): f"{group}/inferenceservice" for group in ("serving.kserve.io", "serving.kubeflow.org")
}


class Rollouts(Struct, array_like=True, gc=False):
    by_component: dict[str, rollout.Rollout | None]


def resolve(service: InferenceService, context: Context[Rollouts]) -> Verdict:
    applied = propagation.applicable(service, context.children)
    status = propagation.propagate(service.status, applied)
    judged = verdict.judge(service, status)

    rollouts = {name: rollout.rollout(component) for name, component in sorted(service.status.components.items())}
    earlier = context.memory.by_component if context.memory else {}
    for name, now in rollouts.items():
        if now and name in facts.COMPONENTS and (reached := rollout.milestone(earlier.get(name), now)):
            context.milestones.append(
                {"component": name, "milestone": reached, "revision": now.revision, "percent": now.percent}
            )
    context.memory = Rollouts({name: now for name, now in rollouts.items() if name in facts.COMPONENTS})

    health, context.own_words = judged.health, verdict.own_words(status)
    # A raw-mode rollout leaves every condition True, and only the Deployment shows that it has passed its deadline.
    if health in (Health.HEALTHY, Health.PROGRESSING) and (late := context.children.first(facts.LATE)):
        health, context.own_words = Health.DEGRADED, (facts.DEADLINE_EXCEEDED, late.facts.missed_deadline)
    elif health is Health.HEALTHY and context.children.first(facts.ROLLING):
        health = Health.PROGRESSING
    return structs.replace(judged, health=health, details=_details(status, list(applied), rollouts))


def _details(status: Status, propagated: list[str], rollouts: dict[str, rollout.Rollout | None]) -> dict[str, Any]:
    conditions, model = status.conditions or [], status.model_status
    # KServe keeps lastFailureInfo after a recovery.
    failure = model.last_failure_info if model and status.transition in verdict.FAILED_TRANSITIONS else None
    return {
        "ready": find(conditions, "Ready", "True") is not None,
        "conditions": {condition.type: condition.status for condition in conditions},
        "components": {name: _component(component) for name, component in status.components.items()},
        "propagated": propagated,
        "url": status.url or None,
        "address": status.address.url or None,
        "transition_status": status.transition or None,
        "failure": {"reason": failure.reason or None, "message": failure.message or None} if failure else None,
        "rollout": {name: structs.asdict(value) if value else None for name, value in rollouts.items()},
    }


def _component(component: Component) -> dict[str, Any]:
    return {
        "latest_ready_revision": component.latest_ready_revision or None,
        "latest_created_revision": component.latest_created_revision or None,
        "latest_rolledout_revision": component.latest_rolledout_revision or None,
        "previous_rolledout_revision": component.previous_rolledout_revision or None,
        "traffic": [
            {
                "revision": t.revision_name or None,
                "percent": t.percent,
                "latest": t.latest_revision,
                "tag": t.tag or None,
            }
            for t in component.traffic
        ],
        "url": component.url or None,
        "address": (component.address.url or None) if component.address else None,
    }


def _is_labelled(event: WatchEvent) -> bool:
    return any(map(event.metadata.labels.get, _LABELS.values()))


def _is_component(event: WatchEvent) -> bool:
    return event.group_kind == KNATIVE_SERVICE and event.metadata.labels.get("component") in facts.COMPONENTS


def _is_of(component: str) -> Test:
    return lambda event: event.metadata.labels.get("component") == component


def _is_orphaned_component(event: WatchEvent) -> bool:
    return _is_component(event) and not event.metadata.controller


def _is_part(event: WatchEvent) -> bool:
    return _is_labelled(event) or (_is_component(event) and controlled_by(event, _LABELS))


def _inference_service(group_kind: GroupKind) -> Kind:
    label = _LABELS[group_kind]
    return Kind(
        group_kind,
        Resolver("kserve", InferenceService, facts.read, resolve, Rollouts, reads_only_indexes=True),
        reads=facts.READS,
        children=[
            ChildRule(POD, label=label, facts=FrontPodFacts, when=_is_of("transformer"), replaces_controller=True),
            ChildRule(POD, label=label, facts=AuxiliaryPodFacts, when=_is_of("explainer"), replaces_controller=True),
            ChildRule(POD, label=label, replaces_controller=True),
            ChildRule(REPLICA_SET, label=label, replaces_controller=True),
            ChildRule(DEPLOYMENT, facts=facts.DeploymentFacts, when=_is_labelled),
            ChildRule(KNATIVE_SERVICE, facts=facts.KnativeFacts, when=_is_component),
            ChildRule(KNATIVE_SERVICE, label=label, facts=facts.KnativeFacts, when=_is_orphaned_component),
        ],
        indexes=[facts.KNATIVE, facts.ROLLING, facts.LATE],
        activity=facts.activity,
        borrows_generation=True,
        parts=_is_part,
        always_root=True,
        short_names=["isvc"],
    )


KINDS = [
    *map(_inference_service, _LABELS),
    Kind(KNATIVE_SERVICE, reads=facts.KNATIVE_READS, short_names=["ksvc", "kservice"]),
]
