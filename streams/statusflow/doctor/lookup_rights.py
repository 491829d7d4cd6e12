"""Tries each right that the look-ups of evidence need.

The requests name things that do not exist. The server checks the role first, so it answers 403 if the right is missing
and 404 if it is there, and no log is read.
"""

from collections.abc import AsyncIterator, Iterator, Mapping

from statusflow.collector.kubernetes.api import METADATA_ONLY, Api
from statusflow.collector.kubernetes.discovery.served_kinds import ApiResource
from statusflow.collector.kubernetes.evidence import queues, volumes
from statusflow.collector.kubernetes.evidence.log_tail import READ_LOGS
from statusflow.collector.kubernetes.evidence.requests import Right
from statusflow.collector.kubernetes.evidence.storage_quotas import LIST_QUOTAS
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.doctor.findings import CheckResult, ok, warning
from statusflow.ingest.events import GroupKind
from statusflow.kinds.declaration import CLAIM, POD, WORKLOAD
from statusflow.settings import Settings

_NOBODY = "statusflow-doctor"


async def check(
    cluster: str, api: Api, settings: Settings, watched: Mapping[GroupKind, ApiResource]
) -> AsyncIterator[CheckResult]:
    allowed = []
    for right, path in _needed(settings, watched):
        # Only a right in all namespaces covers one that does not exist.
        places = (right.namespaced and settings.namespaces) or [""]
        refused = [place for place in places if await _is_refused(api, path.format(place or _NOBODY))]
        if refused:
            where = f" in {', '.join(refused)}" if any(refused) else ""
            yield warning(f"{cluster}: may not {right}{where}, so {right.loss}", _remedy(right))
        else:
            allowed.append(str(right))
    if allowed:
        yield ok(f"{cluster}: may {', '.join(allowed)}")


def _needed(settings: Settings, watched: Mapping[GroupKind, ApiResource]) -> Iterator[tuple[Right, str]]:
    """Yields each right with a path that needs it, in which `{}` stands for the namespace."""
    if POD in watched:
        if settings.logs != "off":
            yield READ_LOGS, f"/api/v1/namespaces/{{}}/pods/{_NOBODY}/log"
        yield LIST_QUOTAS, "/api/v1/namespaces/{}/resourcequotas"
    if CLAIM in watched:
        yield volumes.LIST_VOLUMES, volumes.PATH
    if workloads := watched.get(WORKLOAD):
        for right in (queues.GET_QUEUE, queues.GET_PLACES):
            yield right, queues.path_of(right, workloads.version, _NOBODY, _NOBODY).replace(_NOBODY, "{}", 1)


async def _is_refused(api: Api, path: str) -> bool:
    try:
        await api.get(path, {"limit": 1}, METADATA_ONLY)
    except RequestFailure as failure:
        return failure.reason is Reason.FORBIDDEN
    return False


def _remedy(right: Right) -> str:
    if right is READ_LOGS:
        return "Allow it, as the shipped role does, or set --logs off"
    return "Allow it, as the shipped role does" + ("" if right.namespaced else ". That takes a ClusterRoleBinding")
