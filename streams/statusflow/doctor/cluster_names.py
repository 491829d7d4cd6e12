"""Whether each cluster that the credentials reach is the one that its name stands for in the inventory."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from statusflow import custom_rules
from statusflow.collector.cloudpods.api import CloudpodsApi
from statusflow.collector.cloudpods.source import CloudpodsGuard
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery.selection import KindSelection
from statusflow.collector.kubernetes.failures import RequestFailure
from statusflow.collector.kubernetes.inventory.announced import Inventory
from statusflow.collector.kubernetes.inventory.claims import KubernetesGuard, NameGuard, OtherCluster
from statusflow.collector.kubernetes.inventory.identity import IdentifiedApi
from statusflow.collector.kubernetes.inventory.topic import InventoryTopic
from statusflow.doctor.findings import CheckResult, ok, problem, skipped
from statusflow.settings import Settings


async def check(settings: Settings) -> AsyncIterator[CheckResult]:
    if not (settings.cloudpods or credentials.exist(settings)):
        return
    async with AsyncExitStack() as connections:
        guards = _guards(settings, inventory := Inventory(), connections)
        async with InventoryTopic.open(settings) as topic:
            await topic.restore(inventory, guards)
        for name, guard in guards.items():
            guard.claims = topic  # `claim_for` writes nothing to it
            try:
                found = await guard.identify()
                await guard.claim_for(found, topic.get(name), inventory)
                yield ok(f"`collect` may use the name {name} for {found}")
            except OtherCluster as refusal:
                yield problem(refusal.problem, refusal.remedy)
            except RequestFailure as failure:
                yield skipped(f"{name} cannot be compared with the inventory: {failure.message}")


def _guards(settings: Settings, inventory: Inventory, connections: AsyncExitStack) -> dict[str, NameGuard]:
    codes = settings.replace_cluster
    if settings.cloudpods:
        cloudpods = CloudpodsApi(settings)
        connections.push_async_callback(cloudpods.close)
        return {settings.cluster: CloudpodsGuard(settings.cluster, cloudpods, inventory, codes)}
    targets, guards = credentials.targets(settings), dict[str, NameGuard]()
    selection = KindSelection(settings, custom_rules.load(settings.rules))
    for target in targets:
        api = IdentifiedApi(target)
        connections.push_async_callback(api.close)
        guards[target.cluster] = KubernetesGuard(target.cluster, api, selection, inventory, codes)
    return guards
