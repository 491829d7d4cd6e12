"""Logs in to each cluster, and tries a list and a watch of each kind that `collect` or --direct would watch."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator

from statusflow import custom_rules
from statusflow.collector.kubernetes.api import Api
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery.selection import KindSelection, Scope
from statusflow.collector.kubernetes.discovery.served_kinds import Discovery
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.doctor import cloudpods, lookup_rights
from statusflow.doctor.findings import CheckResult, ok, problem, skipped, warning
from statusflow.kinds.declaration import CONFIG_MAP
from statusflow.kinds.statusless import SECRET
from statusflow.settings import Settings

_AT_ONCE = 8
_LOG_IN = "Log in so that `kubectl get namespaces` works, or choose other credentials with --kubeconfig or --context"
_REACH = "Check the kubeconfig's server, CA and proxy-url, and HTTPS_PROXY and NO_PROXY"
_GRANT = "Allow the verbs list and watch on them; in the Helm chart, with rbac.extraRules"
_GRANT_AS_SHIPPED = "Allow the verbs list and watch on them, as the shipped role does"
_LOSSES = {
    CONFIG_MAP: "a ConfigMap that changed before a failure will not be named",
    SECRET: "a Secret that changed before a failure will not be named",
    ("discovery.k8s.io", "EndpointSlice"): "a Service or an Ingress without a backend will not be noticed",
    ("resource.k8s.io", "ResourceClaim"): "a Pod that waits for a device will be explained in less detail",
}


async def check(settings: Settings) -> AsyncIterator[CheckResult]:
    if settings.cloudpods:
        async for finding in cloudpods.check(settings):
            yield finding
        return
    if not (settings.direct or settings.contexts or credentials.exist(settings)):
        yield skipped("there is no kubeconfig or service account here. Run doctor also where `collect` runs")
        return
    selection = KindSelection(settings, custom_rules.load(settings.rules))
    for target in credentials.targets(settings):
        api = Api(target)
        try:
            async for finding in _check_one(target.cluster, api, selection, settings):
                yield finding
        finally:
            await api.close()


async def _check_one(name: str, api: Api, selection: KindSelection, settings: Settings) -> AsyncIterator[CheckResult]:
    try:
        served = await Discovery(api).ask()
    except RequestFailure as failure:
        is_login = failure.reason in (Reason.CREDENTIALS, Reason.UNAUTHORIZED, Reason.FORBIDDEN)
        yield problem(f"{name}: {failure.message}", _LOG_IN if is_login else _REACH)
        return
    yield ok(f"{name}: logged in to {api.server}")
    chosen, unmatched = selection.choose(served.resources.values())
    for kind in unmatched:
        yield problem(f"{name} serves no {kind}", "Install its CRD, or correct --kind")
    if unsure := sorted(served.unsure & selection.known_groups):
        yield warning(f"{name} cannot tell the kinds of {', '.join(unsure)}", "See `kubectl get apiservices`")

    scopes = [scope for resource in chosen.values() for scope in selection.scopes(resource)]
    slots = asyncio.Semaphore(_AT_ONCE)
    failures = await asyncio.gather(*(_try(api, scope, slots) for scope in scopes))
    forbidden: defaultdict[tuple[str, bool], list[str]] = defaultdict(list)
    for scope, failed in zip(scopes, failures, strict=True):
        where = f" in {scope.namespace}" if scope.namespace else ""
        is_forbidden = failed and failed.reason is Reason.FORBIDDEN
        if is_forbidden and scope.optional and (loss := _LOSSES.get(scope.resource.group_kind)):
            yield warning(f"{name}: may not list and watch {scope.resource.name}{where}, so {loss}", _GRANT_AS_SHIPPED)
        elif is_forbidden:
            forbidden[where, scope.optional].append(scope.resource.name)
        elif failed:
            remedy = f"Find why `kubectl get {scope.resource.name} --watch` fails, as when a conversion webhook is down"
            yield problem(f"{name}: {scope.resource.name}{where}: {failed.message}", remedy)
    for (where, is_optional), kinds in forbidden.items():
        text = f"{name}: may not list and watch {', '.join(sorted(kinds))}{where}"
        yield warning(f"{text}. The rest works without them", _GRANT) if is_optional else problem(text, _GRANT)
    if working := {scope.resource.name for scope, failed in zip(scopes, failures, strict=True) if not failed}:
        yield ok(f"{name}: can list and watch {', '.join(sorted(working))}")
    async for finding in lookup_rights.check(name, api, settings, chosen):
        yield finding


async def _try(api: Api, scope: Scope, slots: asyncio.Semaphore) -> RequestFailure | None:
    """Really lists and watches. An access review would be a write, and would miss a kind that is allowed but broken."""
    path, fields = scope.path, scope.field_selector
    try:
        async with slots:
            await api.get(path, {"fieldSelector": fields, "limit": 1}, scope.accept(is_list=True, only_metadata=True))
            # The watch asks for a name that no object has, so that the server sends nothing.
            named = fields if "metadata.name" in fields else "metadata.name=statusflow-doctor"
            headers = {"Accept": scope.accept(is_list=False)}
            async with api.open(path, {"fieldSelector": named, "watch": "true", "timeoutSeconds": 1}, headers):
                return None
    except RequestFailure as failure:
        return failure
