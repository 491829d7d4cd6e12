"""Which resolver judges which kind: the built-in ones, and those that the user brings."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from statusflow.envelopes.events import GroupKind, WatchEvent
from statusflow.resolvers import core, kserve, kubeflow, kuscia
from statusflow.resolvers.base import Resolver, Verdict
from statusflow.resolvers.children import PodFacts, ReplicaSetFacts
from statusflow.resolvers.kserve.facts import DeploymentFacts, KnativeFacts
from statusflow.resolvers.llm import cloudpods
from statusflow.resolvers.llm import pod as llm_pod

AnyResolver = Resolver[Any, Any]
AnyChildFacts = (
    PodFacts
    | ReplicaSetFacts
    | KnativeFacts
    | DeploymentFacts
    | kuscia.TaskResourceFacts
    | cloudpods.RowFacts
    | cloudpods.ServerView
)

POD = ("", "Pod")
REPLICA_SET = ("apps", "ReplicaSet")
DEPLOYMENT = ("apps", "Deployment")

# Their children name them by uid alone.
KEYED_BY_UID = (kuscia.GROUP, cloudpods.LLM)

_BY_KIND: dict[GroupKind, AnyResolver] = {
    **dict.fromkeys(kserve.KINDS, kserve.RESOLVER),
    **dict.fromkeys(kubeflow.KINDS, kubeflow.RESOLVER),
    kuscia.GROUP: kuscia.RESOLVER,
}
_BUILT_IN: tuple[AnyResolver, ...] = (core.RESOLVER, cloudpods.RESOLVER, llm_pod.RESOLVER, *_BY_KIND.values())

# Every Kubernetes kind that a built-in resolver reads, as a root or as a child.
KNOWN_KINDS = frozenset({*core.RULES, *_BY_KIND, kserve.KNATIVE_SERVICE, kuscia.TASK_RESOURCE})


def is_llm_pod(event: WatchEvent) -> bool:
    return event.metadata.labels.get(llm_pod.PROFILE_LABEL) == "llm" and event.group_kind == POD


@dataclass(frozen=True)
class Catalog:
    plugins: Mapping[GroupKind, AnyResolver] = field(default_factory=dict)
    pod_labels: Mapping[str, tuple[GroupKind, ...]] = field(default_factory=dict)
    """Labels whose value names a root, in the Pod's namespace, that the Pod belongs to."""
    fingerprint: str = ""
    """Differs whenever the user's rules do."""
    shipped: Mapping[GroupKind, Callable[[WatchEvent], Verdict]] = field(default_factory=dict)
    """Rules that are on by default. Unlike the user's, they make no root of what ownership says is none."""

    def resolver_for(self, event: WatchEvent) -> AnyResolver:
        if plugin := self.plugins.get(event.group_kind):
            return plugin
        if event.cloudpods:
            return cloudpods.RESOLVER
        if is_llm_pod(event):
            return llm_pod.RESOLVER
        return self._by_kind.get(event.group_kind, core.RESOLVER)

    @cached_property
    def _by_kind(self) -> dict[GroupKind, AnyResolver]:
        # A shipped rule's verdict is stored as the core resolver's, so resolving needs no interpreter.
        return _BY_KIND | {kind: replace(core.RESOLVER, read=rule) for kind, rule in self.shipped.items()}

    @cached_property
    def by_name(self) -> dict[str, AnyResolver]:
        return {resolver.name: resolver for resolver in (*self.plugins.values(), *_BUILT_IN)}
