"""Asks the cluster which objects a request means, and at which generations they are.

Labels are always matched by the cluster. A record holds only some of them, and Kafka may lack the newest objects.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery import lookup
from statusflow.collector.kubernetes.discovery.lookup import FoundObject, ObjectLookup
from statusflow.collector.kubernetes.discovery.served_kinds import ApiResource
from statusflow.engine.route.intake import Rules
from statusflow.errors import StatusflowError, UsageError
from statusflow.ingest.events import qualified_name
from statusflow.kinds.declaration import starts_runs
from statusflow.model.health import Health
from statusflow.records.selection import RootSelection
from statusflow.settings import Settings
from statusflow.waiting import release_kinds
from statusflow.waiting.request import WaitRequest


@dataclass(frozen=True)
class Target:
    """One root that is waited for."""

    title: str
    """The target's name in messages, until it has a record."""
    selection: RootSelection
    """It has the uid if that is known, so that a just deleted root of the same name cannot pass for this one."""
    found: FoundObject | None = None
    is_named: bool = True
    """The user named this target. Otherwise it comes from a manifest or a selector."""
    tolerated: Collection[Health] = ()


@dataclass
class Findings:
    targets: list[Target] = field(default_factory=list)
    missing: list[RootSelection] = field(default_factory=list)
    without_health: Counter[str] = field(default_factory=Counter)
    """How many declared objects of each kind were left out, because they have no health."""


def title_of(selection: RootSelection) -> str:
    return f"{selection.kind}/{selection.name}"


class Finder:
    def __init__(self, settings: Settings, rules: Rules, request: WaitRequest, *, wants_deleted: bool) -> None:
        self._rules, self._request, self._wants_deleted = rules, request, wants_deleted
        self._clusters = credentials.targets(settings)
        if len(self._clusters) > 1 and request.cluster:
            self._clusters = [one for one in self._clusters if one.cluster == request.cluster]
        if len(self._clusters) != 1 and not request.is_only_named:
            raise UsageError("-f and --selector are for one cluster. Choose it with one --context")
        self._settings = settings
        self._known: dict[RootSelection, FoundObject] = {}
        """What an earlier look has found. A Job may be cleaned up while the wait looks for the other targets."""

    async def look(self) -> Findings:
        """Costs one list for each kind and namespace, however many objects are asked for."""
        request, findings = self._request, Findings()
        async with lookup.connected(self._settings, self._rules, self._clusters) as clusters:
            await self._find_named(clusters, findings)
            if request.declared:
                findings.targets += await self._roots_of(clusters[0], await self._declared(clusters[0], findings))
            elif request.selector:
                findings.targets += await self._roots_of(clusters[0], await self._selected(clusters[0]))
        unique: dict[str | None, Target] = {}
        for target in findings.targets:
            unique.setdefault(target.selection.name, target)
        return replace(findings, targets=list(unique.values()), missing=list(dict.fromkeys(findings.missing)))

    async def _find_named(self, clusters: list[ObjectLookup], findings: Findings) -> None:
        for alike in _by_kind_and_namespace(one for one in self._request.named if one not in self._known):
            kind, namespace, names = alike[0].kind or "", alike[0].namespace, {one.name or "" for one in alike}
            by_name: defaultdict[str | None, list[FoundObject]] = defaultdict(list)
            for cluster in clusters:
                for one in await cluster.find(kind, names, namespace):
                    by_name[one.name].append(one)
            for selection in alike:
                if len(found := by_name[selection.name]) > 1:
                    places = ", ".join(f"{one.cluster}/{one.namespace}" for one in found[:10])
                    hint = "Add --namespace, or write KIND.GROUP/NAME"
                    raise UsageError(f"{title_of(selection)} is ambiguous: {places}. {hint}")
                if found:
                    self._known[selection] = found[0]

        for selection in self._request.named:
            if known := self._known.get(selection):
                findings.targets.append(replace(self._target(known), title=title_of(selection), is_named=True))
            else:
                findings.missing.append(selection)

    async def _declared(self, cluster: ObjectLookup, findings: Findings) -> list[FoundObject]:
        request, served = self._request, await cluster.served()
        resources: dict[RootSelection, ApiResource] = {}
        for one in request.declared:
            resource = served.get(one.group_kind)
            if request.skips(one.group_kind, one.name) or (
                request.selector and not request.selector.matches(one.labels)
            ):
                continue
            if not release_kinds.has_health(one.group_kind, resource, self._rules):
                findings.without_health[one.group_kind[1]] += 1
                continue
            if not one.name:
                raise StatusflowError(f"{one.place}: this {one.group_kind[1]} has no name, so it cannot be waited for")
            namespace = (one.namespace or self._namespace(cluster)) if resource and resource.namespaced else None
            selection = RootSelection(qualified_name(one.group_kind), namespace, one.name, request.cluster)
            if resource:
                resources[selection] = resource
            else:
                findings.missing.append(selection)

        for alike in _by_kind_and_namespace(one for one in resources if one not in self._known):
            listed = await cluster.named(
                resources[alike[0]], alike[0].namespace or "", {one.name or "" for one in alike}
            )
            self._known |= {replace(alike[0], name=found.name): found for found in listed}
        findings.missing += (one for one in resources if one not in self._known)
        return [self._known[one] for one in resources if one in self._known]

    async def _selected(self, cluster: ObjectLookup) -> list[FoundObject]:
        """A kind that may not be listed is an error, because a match among its objects would go unchecked."""
        request, found = self._request, list[FoundObject]()
        namespace = "" if request.all_namespaces else self._namespace(cluster)
        for resource in await self._selectable(cluster):
            if not request.skips(resource.group_kind):
                try:
                    found += await cluster.labelled(
                        resource, namespace, request.selector.text if request.selector else ""
                    )
                except lookup.Forbidden as error:
                    hint = f"Name the kinds to look at, or add --skip {qualified_name(resource.group_kind)}"
                    raise StatusflowError(f"{error}. {hint}") from None
        # What a release has replaced may still be on its way out.
        staying = (one for one in found if self._wants_deleted or not one.is_being_deleted)
        return [one for one in staying if not request.skips(one.resource.group_kind, one.name)]

    async def _selectable(self, cluster: ObjectLookup) -> list[ApiResource]:
        if not self._request.kinds:
            served, rules = await cluster.served(), self._rules
            known = (one for kind, one in served.items() if one.namespaced and rules.covers(kind))
            return [one for one in known if release_kinds.has_health(one.group_kind, one, rules)]
        resources = []
        for kind in self._request.kinds:
            if not (called := await cluster.called(kind)):
                raise UsageError(f"the cluster serves no kind {kind} that can be waited for")
            resources += called
        return resources

    async def _roots_of(self, cluster: ObjectLookup, objects: list[FoundObject]) -> list[Target]:
        """An object without a record, such as a Deployment's Pod, stands for the root that owns it."""
        uids, targets = {one.uid for one in objects}, []
        for one in objects:
            if self._wants_deleted and self._request.kinds and not one.has_record(self._rules):
                raise UsageError(f"{self._target(one).title} has no record that could tell of its deletion")
            if not (root := await self._root_of(cluster, one)):
                continue
            kind, owner = root.resource.group_kind, root.controller
            is_past_run = owner and owner.uid in uids and starts_runs(owner.kind)
            if not (is_past_run or self._request.skips(kind, root.name)):
                # An owner that stands in for a selected object must be healthy, so nothing is tolerated of it.
                tolerated = release_kinds.tolerated(kind, self._rules) if root.uid in uids else ()
                targets.append(replace(self._target(root), tolerated=tolerated))
        return targets

    async def _root_of(self, cluster: ObjectLookup, part: FoundObject) -> FoundObject | None:
        """Gives None for an object whose owner is gone, and which is about to follow it."""
        found: FoundObject | None = part
        passed = set()  # nothing keeps objects from owning each other
        while found and found.controller and not found.has_record(self._rules) and found.uid not in passed:
            passed.add(found.uid)
            found = await cluster.controller_of(found)
        return found

    def _target(self, found: FoundObject) -> Target:
        by_uid = RootSelection(None, found.namespace, found.uid, self._request.cluster)
        title = f"{found.resource.kind} {'/'.join(filter(None, (found.namespace, found.name)))}"
        return Target(title, by_uid, found, is_named=False)

    def _namespace(self, cluster: ObjectLookup) -> str:
        return self._request.namespace or cluster.target.namespace


def _by_kind_and_namespace(selections: Iterable[RootSelection]) -> list[list[RootSelection]]:
    groups = defaultdict(list)
    for selection in selections:
        groups[selection.kind, selection.namespace].append(selection)
    return list(groups.values())
