"""The statusflow command, with a trap: after SIGUSR1 it dies between the next write of status rows and their outputs.

With BREAK_OUTBOX set it is also deliberately broken, and never sends a recovered outbox again. It also dies after its
first write to the topic that DIE_AFTER_WRITING names. It runs on the earlier releases as well.
"""

import os
import signal

from statusflow.cli.main import main
from statusflow.kafka.sending import Sender

armed = []
deliver = Sender.deliver


async def deliver_or_die(self, outgoing):
    if armed and any(topic.endswith(".changes") for topic, _ in outgoing.records):
        os.kill(os.getpid(), signal.SIGKILL)
    await deliver(self, outgoing)
    if any(topic == os.environ.get("DIE_AFTER_WRITING") for topic, _ in outgoing.records):
        os.kill(os.getpid(), signal.SIGKILL)


def break_outbox():
    from statusflow.engine.state import formats  # not at the top, because release 0.1 has it elsewhere

    decode_row = formats.decode_row

    def decode_without_outbox(stored):
        row = decode_row(stored)
        if hasattr(row, "outbox"):
            row.outbox = []
        return row

    formats.decode_row = decode_without_outbox


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: armed.append(True))
    Sender.deliver = deliver_or_die
    if os.environ.get("BREAK_OUTBOX"):
        break_outbox()
    main()
