"""What both peers call: statusflow's own `route` and `step`. The peers differ from it only in the plumbing."""

import os

from statusflow.engine import formats
from statusflow.engine.intake import Intake, Rules
from statusflow.engine.outputs import Outputs, encode_json
from statusflow.engine.policy import Policy
from statusflow.engine.routing import Receipt, Routed
from statusflow.engine.row import Row, Topic
from statusflow.engine.stepping import Stepper
from statusflow.envelopes.decode import decode

BROKER = os.environ["STATUSFLOW_BOOTSTRAP_SERVERS"]
PREFIX = os.environ["STATUSFLOW_PREFIX"]
TOPIC_NAMES = {topic: f"{PREFIX}.{topic.name.lower()}" for topic in Topic}

_intake, _stepper = Intake(Policy(), Rules()), Stepper(Policy(), Rules().catalog)


def route(value: bytes, received: float, partition: int, offset: int) -> list[Routed]:
    taken = (_intake.take(item, Receipt("default", received, partition, offset)) for item in decode(value))
    return [fact for facts in taken if isinstance(facts, list) for fact in facts]


def step(row: Row, fact: bytes, offset: int) -> tuple[bool, list[tuple[Topic, str, bytes | None]]]:
    """Whether the row changed, and what to send."""
    outputs = Outputs()
    changed = _stepper.step(row, formats.decode_fact(fact), offset, outputs)
    records = [
        (Topic.CURRENT, record.resource.record_key(), encode_json(record)) for record in outputs.records.values()
    ]
    return changed, [*((message.topic, message.key, message.value) for message in outputs.messages), *records]
