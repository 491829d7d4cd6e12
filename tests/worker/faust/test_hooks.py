"""statusflow's changes to Faust that need no broker."""

import asyncio
from types import SimpleNamespace

from statusflow import settings
from statusflow.kafka.topics import Topics
from statusflow.worker.faust.hooks import App
from statusflow.worker.flow import FlowControl
from statusflow.worker.partitions import OwnedPartitions


def test_the_group_can_be_assigned_a_topic_that_has_fewer_partitions_than_its_members_had():
    async def assign():
        assignor = App(settings.load(), Topics("p"), FlowControl(), OwnedPartitions(None, None)).assignor
        for count in (12, 9):
            cluster = SimpleNamespace(partitions_for_topic=lambda _, count=count: set(range(count)))
            assigned = assignor.assign(cluster, {"member": assignor.metadata({"p.events"})})["member"]
            assignor.on_assignment(assigned)
        return sorted(where.partition for where in assigned.partitions())

    assert asyncio.run(assign()) == list(range(9))
