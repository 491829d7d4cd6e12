"""Chooses which of the kinds that a cluster serves are watched."""

import re
import sys
from collections.abc import Collection, Container, Iterable
from dataclasses import dataclass

from statusflow.collector.kubernetes.api import AS_METADATA
from statusflow.collector.kubernetes.discovery.served_kinds import ApiResource
from statusflow.collector.kubernetes.selector.label_selector import LabelSelector
from statusflow.engine.route.intake import Rules
from statusflow.errors import UsageError
from statusflow.ingest.events import GroupKind
from statusflow.kinds.children.events import EVENTS
from statusflow.kinds.declaration import EVENT, INGRESS, NAMESPACE, NODE
from statusflow.kinds.statusless import SECRET, has_no_status
from statusflow.settings import Settings

_OLD_INGRESS = ("extensions", "Ingress")

# Discovery does not tell a CRD from the server's own kinds, and `k8s.io` has both: Gateways and snapshots are CRDs.
_OWN_GROUPS = {
    f"{name}.k8s.io"
    for name in (
        *("apiextensions", "apiregistration", "certificates", "flowcontrol.apiserver", "internal.apiserver"),
        *("networking", "resource", "storage", "storagemigration"),
    )
}
"""The API server's own groups, apart from those that `has_no_status` already covers."""


def is_custom(resource: ApiResource) -> bool:
    return "." in resource.group and resource.group not in _OWN_GROUPS and not has_no_status(resource.group_kind)


def _is_called(resource: ApiResource, name: str) -> bool:
    word, _, group = name.lower().partition(".")
    groups = ("", resource.group, f"{resource.version}.{resource.group}".rstrip("."))
    return word in (resource.kind.lower(), resource.plural, *resource.short_names) and group in groups


@dataclass(frozen=True)
class Scope:
    """What one watch asks for."""

    resource: ApiResource
    namespace: str
    """The empty name stands for the whole cluster."""
    field_selector: str
    optional: bool
    """The user did not ask for it, and it is not an error if the role does not allow it."""
    shows_workloads: bool
    """False for kinds such as Namespaces, which many roles may list. They alone do not make a cluster watched."""
    only_metadata: bool

    def accept(self, *, is_list: bool, only_metadata: bool = False) -> str:
        """Gives the Accept header. A server that cannot cut Secrets to their metadata must refuse, not send them."""
        if not (only_metadata or self.only_metadata):
            return "application/json"
        fallback = "" if self.resource.group_kind == SECRET else ",application/json"
        return AS_METADATA.format("List" if is_list else "") + fallback

    @property
    def path(self) -> str:
        return self.resource.path(self.namespace if self.resource.namespaced else "")


@dataclass(frozen=True)
class Question:
    """Describes a command that asks about particular roots. It watches what the role allows, Nodes included."""

    kinds: Collection[str]
    """These kinds are watched beside the others, whether or not they have a rule."""
    needs: Container[GroupKind] | None = None
    """If it is given, the answer does not wait long for the list of any other kind."""
    names: Collection[str] = ()
    """The names of the roots, if any are named. The logs of Pods whose names start with one are read first."""


class KindSelection:
    def __init__(self, settings: Settings, rules: Rules, question: Question | None = None) -> None:
        self._question = question
        self.selector = LabelSelector(settings.selector or "")
        self.names = list(dict.fromkeys(settings.kinds))
        self._all_kinds = settings.all_kinds
        self._watches_secrets = settings.watch_secret_metadata
        self.has_defaults = settings.all_kinds or not self.names
        """The kinds with a resolver or rule are watched without being named."""
        self._namespaces = list(dict.fromkeys(settings.namespaces))
        self.known_groups = frozenset(group for group, _ in rules.registry.watched)
        self._rules = rules
        self.warnings_only = not self._is_ruled(EVENT)
        for namespace in self._namespaces:
            if not re.fullmatch(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
                raise UsageError(f"--namespace: {namespace} is not a valid name for a namespace")
        for name in self.names:
            if not re.fullmatch(r"[A-Za-z][A-Za-z0-9-]*(\.[A-Za-z0-9.-]+)?", name):
                raise UsageError(f"--kind: write KIND or KIND.GROUP, such as Deployment.apps, not {name}")
            if name.lower() in ("secret", "secrets", "secret.v1", "secrets.v1"):
                raise UsageError("--kind: statusflow never reads Secrets. See --watch-secret-metadata")

    def round_of(self, resource: ApiResource) -> int:
        """Gives the round in which a kind is listed.

        Children come first, so that a root's first status has its causes. Kinds that are not needed come last.
        """
        return self._rules.registry.height(resource.group_kind) if self.is_needed(resource.group_kind) else sys.maxsize

    def is_needed(self, group_kind: GroupKind) -> bool:
        return not self._question or self._question.needs is None or group_kind in self._question.needs

    def namespaces(self, resource: ApiResource) -> list[str]:
        """Gives the namespaces that each need a watch. The empty name stands for the whole cluster."""
        if resource.group_kind == NAMESPACE and not self._is_named(resource):
            return self._namespaces or [""]
        return (resource.namespaced and self._namespaces) or [""]

    def scopes(self, resource: ApiResource) -> list[Scope]:
        group_kind = resource.group_kind
        is_named, is_ruled = self._is_named(resource), self._is_ruled(group_kind)
        if self._question:
            is_named = is_named or any(_is_called(resource, kind) for kind in self._question.kinds)
        # A Role cannot allow a cluster-wide kind, and whoever asks a question uses the rights that they happen to have.
        optional = not is_named and bool(self._question or (self._namespaces and not resource.namespaced))
        only_explains = group_kind in (EVENT, NAMESPACE) or (group_kind == NODE and optional)
        kind = self._rules.registry.kind(group_kind)
        if kind.is_optional and not is_ruled:
            optional, only_explains = not is_named, True
        fields = "" if is_ruled else kind.field_selector
        return [
            Scope(
                resource,
                namespace,
                f"metadata.name={namespace}" if namespace and group_kind == NAMESPACE else fields,
                optional,
                shows_workloads=is_named or is_ruled or not only_explains,
                only_metadata=group_kind == SECRET or (kind.only_metadata and not is_ruled),
            )
            for namespace in self.namespaces(resource)
        ]

    def choose(self, served: Iterable[ApiResource]) -> tuple[dict[GroupKind, ApiResource], list[str]]:
        """Gives what to watch, and the names from --kind that match nothing."""
        offered = list(served)
        secrets = {one.group_kind: one for one in offered if one.group_kind == SECRET and self._watches_secrets}
        offered = [resource for resource in offered if resource.group_kind != SECRET]
        matches = {name: self.named(name, offered) for name in self.names}
        chosen = {resource.group_kind: resource for found in matches.values() for resource in found}
        unmatched = [name for name, found in matches.items() if not found]
        if self.has_defaults:
            chosen |= {resource.group_kind: resource for resource in offered if self._is_default(resource)}
        if self._question:
            asked = [one for kind in self._question.kinds for one in self.named(kind, offered)]
            chosen |= {one.group_kind: one for one in offered if one in asked or one.group_kind == NODE}
        if INGRESS in chosen:
            chosen.pop(_OLD_INGRESS, None)  # the same objects
        return chosen | secrets, unmatched

    def _is_ruled(self, group_kind: GroupKind) -> bool:
        """Tells whether the user has a rule for this kind, and so wants each of its objects judged."""
        return group_kind != SECRET and (group_kind in self._rules.kinds or group_kind in self._rules.registry.plugins)

    def _is_only_for_rules(self, group_kind: GroupKind) -> bool:
        """Tells whether the kind gets no records, and is watched only because the built-in rules read it."""
        kind = self._rules.registry.kind(group_kind)
        return kind.is_optional and has_no_status(group_kind) and not self._is_ruled(group_kind)

    def _is_named(self, resource: ApiResource) -> bool:
        names = [name.removesuffix(".events.k8s.io") for name in self.names]
        return any(_is_called(resource, name) for name in names)

    def _is_default(self, resource: ApiResource) -> bool:
        if self._namespaces and not resource.namespaced and resource.group_kind != NAMESPACE:
            return False  # whoever names namespaces may well have no rights beyond them
        by_convention = self._all_kinds and resource.has_status and is_custom(resource)
        return by_convention or self._rules.covers(resource.group_kind)

    def named(self, name: str, served: Iterable[ApiResource]) -> list[ApiResource]:
        """Finds what a user means by the name of a kind."""
        offered = [resource for resource in served if resource.group_kind != SECRET]
        found = [resource for resource in offered if _is_called(resource, name)]
        if found and all(r.group_kind in EVENTS and not self._is_ruled(r.group_kind) for r in found):
            return [resource for resource in offered if resource.group_kind == EVENT]  # both APIs serve the same
        # Many operators have a Node or a Service of their own.
        found = [resource for resource in found if self._rules.covers(resource.group_kind)] or found
        useful = [r for r in found if self._rules.covers(r.group_kind) or not has_no_status(r.group_kind)]
        if name not in self.names or len(self.names) == 1:  # beside other kinds, it helps to explain those
            useful = [resource for resource in useful if not self._is_only_for_rules(resource.group_kind)]
        if found and not useful:
            flag = "--kind: " if name in self.names else ""
            raise UsageError(f"{flag}a {found[0].kind} has no status, and none of your rules covers it")
        return useful
