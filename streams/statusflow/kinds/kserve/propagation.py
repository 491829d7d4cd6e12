"""Predicts what KServe's controller is about to write, by applying newer Knative Services to the reported status.

The reported status of the InferenceService is called the base here.
"""

from collections.abc import Iterable

from msgspec import structs

from statusflow.kinds.children.facts import Children
from statusflow.kinds.conditions import Condition, find
from statusflow.kinds.kserve.facts import KNATIVE, Component, InferenceService, KnativeStatus, Status
from statusflow.model.times import parse_time

_SOURCES = ("Ready", "RoutesReady", "ConfigurationsReady")
_TARGETS = {
    "predictor": ("PredictorReady", "PredictorRouteReady", "PredictorConfigurationReady"),
    "transformer": ("TransformerReady", "TransformerRouteReady", "TransformerConfigurationReady"),
    "explainer": ("ExplainerReady", "ExplainerRoutesReady", "ExplainerConfigurationReady"),
}
_DEPENDENTS = ("PredictorReady", "IngressReady")
_MISSPELT = "TransformerConfigurationeReady"  # written by KServe before 0.8


def applicable(service: InferenceService, children: Children) -> dict[str, KnativeStatus]:
    """Returns the Knative Services to apply, by component. Each is compared with the unmodified base."""
    by_age = sorted(children.ranked(KNATIVE), key=lambda child: (child.created or 0, child.name))
    newest = {child.facts.component: child.facts.status for child in by_age}
    base = service.status.conditions or []
    if not newest or find(base, "Stopped", "True"):
        return {}
    return {name: newest[name] for name in service.specified if name in newest and _is_ahead(newest[name], base, name)}


def _is_ahead(child: KnativeStatus, base: list[Condition], component: str) -> bool:
    targets = _TARGETS[component]
    own_verdict = find(base, targets[0], "False")
    theirs = [condition for condition in child.conditions if condition.type in _SOURCES]

    if (own_verdict and own_verdict.reason in ("Stopped", "ReconcileFailed")) or not theirs:
        return False
    # The controller gives a condition a new time when it copies it, so a base that has caught up is the newer one.
    child_time, base_time = _newest(theirs), _newest(condition for condition in base if condition.type in targets)
    return child_time is None or base_time is None or child_time > base_time


def _newest(conditions: Iterable[Condition]) -> float | None:
    times = (parse_time(condition.last_transition_time) for condition in conditions)
    return max((time for time in times if time is not None), default=None)


def propagate(base: Status, children: dict[str, KnativeStatus]) -> Status:
    if not children:
        return base
    components = dict(base.components)
    for name, child in children.items():
        components[name] = _component(components.get(name) or Component(), child)
    return structs.replace(base, conditions=_conditions(base.conditions or [], children), components=components)


def _conditions(reported: list[Condition], children: dict[str, KnativeStatus]) -> list[Condition]:
    conditions = {condition.type: condition for condition in reported}
    had_ready = "Ready" in conditions
    if not had_ready:
        for type in _DEPENDENTS:
            conditions.setdefault(type, Condition(type, "Unknown"))
    predictor_before = _gist(conditions.get("PredictorReady"))

    for name, child in children.items():
        for source, target in zip(_SOURCES, _TARGETS[name], strict=True):
            if found := find(child.conditions, source, "True", "False", "Unknown"):
                conditions[target] = Condition(target, *_gist(found))
        if name == "transformer":
            conditions.pop(_MISSPELT, None)

    if not had_ready or _gist(conditions.get("PredictorReady")) != predictor_before:
        conditions["Ready"] = _ready([conditions[type] for type in _DEPENDENTS if type in conditions])
    return [conditions[type] for type in sorted(conditions)]


def _gist(condition: Condition | None) -> tuple[str, ...]:
    if not condition:
        return ()
    return ("True",) if condition.status == "True" else (condition.status, condition.reason, condition.message)


def _ready(dependents: list[Condition]) -> Condition:
    """Derives Ready as Knative does. False outranks Unknown, and Ready copies that condition's reason and message."""
    for status in ("False", "Unknown"):
        for dependent in dependents:
            if dependent.status == status:
                return Condition("Ready", *_gist(dependent))
    happy = [dependent for dependent in dependents if dependent.status == "True"]
    return Condition("Ready", "True" if len(happy) == len(_DEPENDENTS) else "Unknown")


def _component(base: Component, child: KnativeStatus) -> Component:
    ready, created = child.latest_ready_revision_name, child.latest_created_revision_name
    latest, previous = base.latest_rolledout_revision, base.previous_rolledout_revision
    for entry in child.traffic:
        if entry.revision_name != ready or not entry.latest_revision or entry.percent is None:
            continue
        if latest != ready and entry.percent == 100:
            latest, previous = ready, latest  # rolled out
        elif latest == ready == created and entry.percent < 100 and previous:
            latest = previous  # rolled back

    serving = find(child.conditions, "Ready", "True")
    url = child.url if serving and child.url else base.url
    address = child.address if serving and child.address else base.address
    return Component(ready, created, latest, previous, child.traffic, url, address)
