"""The engine's two stages, one at a time."""

from statusflow.engine import formats
from statusflow.engine.clocks import Reading
from statusflow.engine.effects import Effects
from statusflow.engine.facts import Tick
from statusflow.engine.intake import Intake, Rules
from statusflow.engine.judging import Judge
from statusflow.engine.partition import Partition
from statusflow.engine.policy import Policy
from statusflow.engine.routing import Receipt
from statusflow.engine.rows import Channel
from statusflow.envelopes.decode import decode
from tests.support.objects import START

INTAKE, JUDGE = Intake(Policy(), Rules()), Judge(Policy(), Rules().registry)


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
    return Partition(partition.judge, map(formats.decode_row, reversed(stored_rows(partition).values())))
