"""Writes the manual's list of built-in kinds from their declarations."""

from statusflow.diagnosis.inputs import Search
from statusflow.diagnosis.registry import RULES
from statusflow.ingest.events import CLOUDPODS, GroupKind
from statusflow.kinds.declaration import POD, Kind
from statusflow.kinds.llm.cloudpods import CONTAINER, LLM, SERVER
from statusflow.kinds.registry import BUILT_IN

PAGE = "reference/kinds/index.md"

_HEAD = """\
# Kinds

This page lists the kinds that statusflow has built in, and links to the page that describes each. statusflow judges any
other kind by [convention](core.md#conventions), or by [a rule of yours](../../guides/add-a-rule.md).
[Rules that all kinds share](shared.md) says which objects get a record, and how a Pod becomes a cause.

- **Short names** work wherever a command takes a kind, as they do for `kubectl`.
- **Explained by** lists the other objects that statusflow reads to explain one of this kind. Whatever explains those
  objects counts too. A kind in a namespace is also explained by its Warning Events, and by any Pods that it controls.
- **Watched** says whether statusflow [watches the kind](../../operate/clusters.md#what-is-watched) by default, if the
  cluster has it. "Optional" means that it does, but that a role which forbids it is not an error.

`./dev docs` generates this page from the declarations in the source.

| Kind | API group | Short names | Explained by | Watched |
|---|---|---|---|---|
"""

_SHIPPED_RULES = "../rules.md#shipped-rules"
_PAGES_OF_GROUPS = {
    **dict.fromkeys(("", "apps", "batch", "autoscaling", "extensions", "networking.k8s.io"), "core.md"),
    **dict.fromkeys(("apiregistration.k8s.io", "gateway.networking.k8s.io", "argoproj.io"), "core.md"),
    **dict.fromkeys(("serving.kserve.io", "serving.kubeflow.org", "serving.knative.dev"), "kserve.md"),
    **dict.fromkeys(("kubeflow.org", "trainer.kubeflow.org"), "kubeflow.md"),
    **dict.fromkeys(("kueue.x-k8s.io", "scheduling.x-k8s.io"), "scheduling.md"),
    **dict.fromkeys(("batch.volcano.sh", "scheduling.volcano.sh"), "scheduling.md"),
    **dict.fromkeys(("ray.io", "jobset.x-k8s.io", "leaderworkerset.x-k8s.io"), _SHIPPED_RULES),
    "discovery.k8s.io": "../diagnosis.md#services-and-ingresses",
    "resource.k8s.io": "../diagnosis.md#how-gpus-are-counted",
    "sparkoperator.k8s.io": "platforms.md#sparkapplication",
    "kuscia.secretflow": "kuscia.md",
    CLOUDPODS: "llm.md#cloudpods",
}
# These kinds are described apart from the rest of their group.
_PAGES_OF_KINDS = {
    **dict.fromkeys(("ConfigMap", "Secret"), "../diagnosis.md#what-changed"),
    "Event": "../diagnosis.md#events-as-causes",
    "Namespace": "../diagnosis.md#chains-and-tops",
    **{name: f"platforms.md#{name.lower()}" for name in ("LLMInferenceService", "RayService", "Notebook", "Rollout")},
}
# `Kind.uses` is a function of an object, so a declaration does not show which kinds it leads to.
_USED = {LLM: (SERVER, CONTAINER)}


def text() -> str:
    kinds = sorted(BUILT_IN.values(), key=lambda kind: (kind.group_kind[1].lower(), kind.group_kind[0]))
    return _HEAD + "".join(map(_row, kinds))


def _row(kind: Kind) -> str:
    group, name = kind.group_kind
    cells = (
        f"[{name}]({_page(kind.group_kind)})",
        f"`{group}`" if group else "core",
        ", ".join(f"`{short}`" for short in kind.short_names),
        ", ".join(dict.fromkeys(_name(other) for other in _explaining(kind) if other != kind.group_kind)),
        "no" if not kind.watched else "optional" if kind.is_optional else "yes",
    )
    return f"| {' | '.join(cells)} |\n"


def _name(group_kind: GroupKind) -> str:
    """Adds the group if a core kind has the same name, as it does for Knative's Service."""
    group, name = group_kind
    return f"{name} (`{group}`)" if group and ("", name) in BUILT_IN else name


def _page(group_kind: GroupKind) -> str:
    if page := _PAGES_OF_KINDS.get(group_kind[1]) or _PAGES_OF_GROUPS.get(group_kind[0]):
        return page
    raise LookupError(f"name the page that describes {group_kind} in docgen/kinds.py")


def _explaining(kind: Kind) -> list[GroupKind]:
    found = [POD] if kind.activity or kind.is_job else []
    found += [*(rule.kind for rule in kind.children), *_USED.get(kind.group_kind, ())]
    for hop in (hop for rule in RULES for hop in rule.follows if hop.source == kind.group_kind):
        found += hop.part.kinds if isinstance(hop, Search) else [hop.target]
    return found
