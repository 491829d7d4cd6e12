"""Reads a Pod's scheduling constraints, and puts them into words for a cause's message."""

from collections import defaultdict
from decimal import Decimal
from typing import Any

import msgspec

from statusflow.ingest.events import WatchEvent
from statusflow.ingest.fields.lenient import Fields, Int, Reader
from statusflow.kinds.quantities import value_of
from statusflow.model.texts import clip

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_TEXT_BYTES = 300


class _Requirement(Fields):
    key: str = ""
    operator: str = ""
    values: list[str] = []

    def allows(self, labels: dict[str, str]) -> bool:
        """Returns whether a Node's labels meet the requirement. The operators Gt and Lt are assumed to be met."""
        has_key, has_value = self.key in labels, labels.get(self.key) in self.values
        holds = {"In": has_value, "NotIn": not has_value, "Exists": has_key, "DoesNotExist": not has_key}
        return holds.get(self.operator, True)


class _Term(Fields):
    match_labels: dict[str, str] = {}
    match_expressions: list[_Requirement] = []
    match_fields: list[_Requirement] = []


class _NodeTerms(Fields):
    node_selector_terms: list[_Term] = []


class _NodeAffinity(Fields):
    required: _NodeTerms | None = msgspec.field(default=None, name=_REQUIRED)


class _PodTerm(Fields):
    label_selector: _Term | None = None
    topology_key: str = ""


class _PodAffinity(Fields):
    required: list[_PodTerm] = msgspec.field(default_factory=list, name=_REQUIRED)


class _Affinity(Fields):
    node_affinity: _NodeAffinity | None = None
    pod_affinity: _PodAffinity | None = None
    pod_anti_affinity: _PodAffinity | None = None


class _Spread(Fields):
    max_skew: Int = 1
    topology_key: str = ""
    when_unsatisfiable: str = ""


class _Resources(Fields):
    requests: dict[str, Any] = {}
    limits: dict[str, Any] = {}


class _Container(Fields):
    restart_policy: str = ""
    resources: _Resources | None = None


class PlacementSpec(Fields):
    node_selector: dict[str, str] = {}
    affinity: _Affinity | None = None
    topology_spread_constraints: list[_Spread] = []
    containers: list[_Container] = []
    init_containers: list[_Container] = []


class Placement(msgspec.Struct, frozen=True, omit_defaults=True):
    """A Pod's scheduling constraints. They are stored by field name."""

    node_selector: dict[str, str] = {}
    node_affinity: str = ""
    pod_affinity: str = ""
    pod_anti_affinity: str = ""
    spread: str = ""
    requests: dict[str, str] = {}
    node_terms: list[list[_Requirement]] = []

    def could_use(self, labels: dict[str, str], resource: str, amount: int) -> bool:
        """Returns whether the Pod would fit on an empty Node with these labels and this amount of a resource."""
        terms = (all(one.allows(labels) for one in term) for term in self.node_terms or [[]])
        is_enough = _sum(self.requests.get(resource, "").split(" + ")) <= amount
        return is_enough and self.node_selector.items() <= labels.items() and any(terms)


_spec = Reader(PlacementSpec)


def read_placement(event: WatchEvent) -> Placement:
    spec = _spec(event.spec)
    affinity = spec.affinity or _Affinity()
    required = affinity.node_affinity.required if affinity.node_affinity else None
    binding = (one for one in spec.topology_spread_constraints if one.when_unsatisfiable != "ScheduleAnyway")
    return Placement(
        spec.node_selector,
        clip(", or ".join(map(_term_text, required.node_selector_terms if required else ())), _TEXT_BYTES),
        _pod_terms_text(affinity.pod_affinity),
        _pod_terms_text(affinity.pod_anti_affinity),
        clip(" and ".join(f"{one.topology_key} with a maxSkew of {one.max_skew}" for one in binding), _TEXT_BYTES),
        _requests(spec),
        [term.match_expressions for term in required.node_selector_terms] if required else [],
    )


def labels_text(labels: dict[str, str]) -> str:
    return clip(",".join(f"{key}={value}" for key, value in sorted(labels.items())), _TEXT_BYTES)


def _term_text(term: _Term) -> str:
    texts = [labels_text(term.match_labels)]
    for one in term.match_expressions + term.match_fields:
        texts.append(f"{one.key} {one.operator}" + (f" ({', '.join(one.values)})" if one.values else ""))
    return " and ".join(filter(None, texts))


def _pod_terms_text(affinity: _PodAffinity | None) -> str:
    terms = affinity.required if affinity else []
    texts = (f"a Pod with {_term_text(one.label_selector or _Term())} in the same {one.topology_key}" for one in terms)
    return clip(", and ".join(texts), _TEXT_BYTES)


def _requests(spec: PlacementSpec) -> dict[str, str]:
    """Returns the Pod's requests as the scheduler counts them.

    That is the sum over the containers that run together, unless one init container asks for more.
    """
    together: defaultdict[str, list[str]] = defaultdict(list)
    for container in spec.containers + [one for one in spec.init_containers if one.restart_policy == "Always"]:
        for name, amount in _requests_of(container).items():
            together[name].append(amount)
    for container in spec.init_containers:
        for name, amount in _requests_of(container).items():
            together[name] = max(together[name], [amount], key=_sum)
    return {name: " + ".join(amounts) for name, amounts in together.items() if amounts}


def _requests_of(container: _Container) -> dict[str, str]:
    """Returns the container's requests. A limit without a request also counts as the request."""
    asked = container.resources.limits | container.resources.requests if container.resources else {}
    return {name: str(amount) for name, amount in asked.items() if value_of(amount)}


def _sum(amounts: list[str]) -> Decimal:
    return sum((value_of(amount) or Decimal() for amount in amounts), Decimal())
