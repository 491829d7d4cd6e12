import base64

from statusflow.engine.partition import Partition
from statusflow.engine.state import formats
from statusflow.engine.state.rows import Channel
from statusflow.worker.migrations.from_format1 import FromFormat1
from tests.support.stages import JUDGE
from tests.worker.changelog.twin import LAYOUT

ALL_ROUTED = {0: 10**9}


def converted(rows, facts, *, first_offset=0, committed=0, input_offsets=ALL_ROUTED):
    """From base64 of format 1: the messages that the conversion sends, and the partition that a worker recovers."""
    conversion = FromFormat1(JUDGE, LAYOUT, input_offsets)
    stored = {key: base64.b64decode(row) for key, row in rows.items()}
    unapplied = [(key, offset, base64.b64decode(fact)) for offset, (key, fact) in enumerate(facts, first_offset)]
    turns = [conversion.take(stored, unapplied, committed), conversion.finish()]
    outboxes = [status.outbox for turn in turns for status in turn.outputs_alone().outboxes]
    sent = [message.value for outbox in outboxes for message in outbox if message.channel is not Channel.REVISIONS]
    return sent, Partition(JUDGE, (formats.decode_row(formats.encode_row(row)) for row in conversion.rows(0)))
