"""The engine's two stages, one at a time."""

from statusflow.engine.evaluate.effects import Effects
from statusflow.engine.evaluate.evaluator import Evaluator
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.route.clocks import Reading
from statusflow.engine.route.intake import Intake, Rules
from statusflow.engine.route.router import Receipt
from statusflow.engine.state import formats
from statusflow.engine.state.facts import Tick
from statusflow.engine.state.rows import Channel
from statusflow.ingest.envelopes.decode import decode
from tests.support.objects import START

INTAKE, EVALUATOR = Intake(Policy(), Rules()), Evaluator(Policy(), Rules().registry)


def route(value, offset=0, received=None, clock=None):
    """Each fact, in its stored form and with its shard."""
    receipt = Receipt("default", START + offset if received is None else received, 0, offset, clock and Reading(clock))
    taken = [INTAKE.take(item, receipt) for item in decode(value)]
    assert all(getattr(item, "reason", "") != "InternalError" for item in taken), taken
    return [fact for facts in taken if isinstance(facts, list) for fact in facts]


def step(partition, stored, offset):
    """The messages that a stored fact or tick gives."""
    fact, effects = formats.decode_fact(stored), Effects()
    if isinstance(fact, Tick):
        statuses = [status for effects in partition.tick(fact, offset) for status in effects.statuses]
    else:
        partition.apply(fact, offset, effects)
        statuses = effects.statuses
    messages = [message for status in statuses for message in status.outbox if message.channel is not Channel.REVISIONS]
    for status in statuses:
        status.outbox = []
    return messages


def stored_rows(partition):
    return {row.key: formats.encode_row(row) for row in partition.rows()}


def recovered(partition):
    return Partition(partition.evaluator, map(formats.decode_row, reversed(stored_rows(partition).values())))
