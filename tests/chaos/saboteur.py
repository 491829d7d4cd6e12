"""The statusflow command, with a trap: after SIGUSR1 it dies between the next write of status rows and their outputs.

With BREAK_OUTBOX set it is also deliberately broken, and never sends a recovered outbox again. It also dies after its
first write to the topic that DIE_AFTER_WRITING names. It runs on release 0.1 as well.
"""

import os
import signal

from statusflow.cli.main import main
from statusflow.engine.state import formats
from statusflow.kafka.sending import Sender

armed = []
deliver, decode_row = Sender.deliver, formats.decode_row


async def deliver_or_die(self, outgoing):
    if armed and any(topic.endswith(".changes") for topic, _ in outgoing.records):
        os.kill(os.getpid(), signal.SIGKILL)
    await deliver(self, outgoing)
    if any(topic == os.environ.get("DIE_AFTER_WRITING") for topic, _ in outgoing.records):
        os.kill(os.getpid(), signal.SIGKILL)


def decode_without_outbox(stored):
    row = decode_row(stored)
    if hasattr(row, "outbox"):
        row.outbox = []
    return row


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: armed.append(True))
    Sender.deliver = deliver_or_die
    if os.environ.get("BREAK_OUTBOX"):
        formats.decode_row = decode_without_outbox
    main()
