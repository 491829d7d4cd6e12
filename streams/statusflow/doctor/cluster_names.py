"""Whether each cluster that the credentials reach is the one that its name stands for in the inventory."""

from collections.abc import AsyncIterator

from statusflow import rules
from statusflow.doctor.findings import Finding, ok, problem, skipped
from statusflow.settings import Settings
from statusflow.sources.kubernetes import credentials
from statusflow.sources.kubernetes.claims import NameGuard, OtherCluster
from statusflow.sources.kubernetes.failures import Failure
from statusflow.sources.kubernetes.identity import IdentifiedApi
from statusflow.sources.kubernetes.inventory import Inventory
from statusflow.sources.kubernetes.inventory_topic import InventoryTopic
from statusflow.sources.kubernetes.selection import Selection


async def check(settings: Settings) -> AsyncIterator[Finding]:
    if not credentials.exist(settings):
        return
    targets, inventory = credentials.targets(settings), Inventory()
    selection = Selection(settings, rules.load(settings.rules))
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
        except Failure as failure:
            yield skipped(f"{target.cluster} cannot be compared with the inventory: {failure.message}")
        finally:
            await api.close()
