"""Whether each cluster that the credentials reach is the one that its name stands for in the inventory."""

from collections.abc import AsyncIterator

from statusflow import custom_rules
from statusflow.collector.kubernetes.auth import credentials
from statusflow.collector.kubernetes.discovery.selection import KindSelection
from statusflow.collector.kubernetes.failures import RequestFailure
from statusflow.collector.kubernetes.inventory.announced import Inventory
from statusflow.collector.kubernetes.inventory.claims import NameGuard, OtherCluster
from statusflow.collector.kubernetes.inventory.identity import IdentifiedApi
from statusflow.collector.kubernetes.inventory.topic import InventoryTopic
from statusflow.doctor.findings import CheckResult, ok, problem, skipped
from statusflow.settings import Settings


async def check(settings: Settings) -> AsyncIterator[CheckResult]:
    if not credentials.exist(settings):
        return
    targets, inventory = credentials.targets(settings), Inventory()
    selection = KindSelection(settings, custom_rules.load(settings.rules))
    async with InventoryTopic.open(settings) as topic:
        await topic.restore(inventory, [target.cluster for target in targets])
    for target in targets:
        api = IdentifiedApi(target)
        guard = NameGuard(target.cluster, api, selection, inventory, settings.replace_cluster)
        guard.claims = topic  # `claim_for` writes nothing to it
        try:
            found = await api.identify()
            await guard.claim_for(found, topic.get(target.cluster))
            yield ok(f"`collect` may use the name {target.cluster} for {found}")
        except OtherCluster as refusal:
            yield problem(refusal.problem, refusal.remedy)
        except RequestFailure as failure:
            yield skipped(f"{target.cluster} cannot be compared with the inventory: {failure.message}")
        finally:
            await api.close()
