"""What both peers call: statusflow's own two stages. The peers differ from it only in the plumbing.

They keep the engine's indexes in memory as it does, and write each changed row to their own state.
"""

import os

from statusflow.engine.evaluate.effects import Effects
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Intake, Rules
from statusflow.engine.route.router import Receipt, Routed
from statusflow.engine.state import formats, keys
from statusflow.engine.state.rows import Row
from statusflow.ingest.envelopes.decode import decode
from statusflow.kafka.topics import Topics
from statusflow.model.wire import encode_json

BROKER = os.environ["STATUSFLOW_BOOTSTRAP_SERVERS"]
PREFIX = os.environ["STATUSFLOW_PREFIX"]
TOPICS = Topics(PREFIX)
OUTPUTS = (TOPICS.changes, TOPICS.actions, TOPICS.revisions, TOPICS.current)

_intake = Intake(Policy(), Rules())
_partitions = [Partition(Evaluator(Policy(), Rules().registry)) for _ in range(8)]


def route(value: bytes, received: float, partition: int, offset: int) -> list[Routed]:
    taken = (_intake.take(item, Receipt("default", received, partition, offset)) for item in decode(value))
    return [fact for facts in taken if isinstance(facts, list) for fact in facts]


def apply(fact: bytes, partition: int, offset: int) -> tuple[list[Row], list[tuple[str, str, bytes]]]:
    """The rows that changed, and what to send: topic, key and value."""
    effects, outputs = Effects(), []
    _partitions[partition].apply(formats.decode_fact(fact), offset, effects)
    for status, before in effects.statuses.items():
        outputs += [(OUTPUTS[message.channel], message.key, message.value) for message in status.outbox]
        status.outbox = []
        if status.record is not before:
            outputs.append((TOPICS.current, keys.record_key(status.record.resource), encode_json(status.record)))
    return [*effects.statuses, *effects.objects], outputs
