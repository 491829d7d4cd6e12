"""The statusflow command, with a trap: after SIGUSR1 it dies between the next write of rows and their outputs.

With BREAK_OUTBOX set it is also deliberately broken, and never sends a recovered outbox again.
"""

import os
import signal

from statusflow.cli.main import main
from statusflow.engine import formats
from statusflow.worker.delivery import Delivery

armed = []
send, decode_row = Delivery.send, formats.decode_row


async def send_or_die(self, parcel):
    if armed and any(topic == self.topics.changes for topic, _ in parcel.records):
        os.kill(os.getpid(), signal.SIGKILL)
    await send(self, parcel)


def decode_without_outbox(stored):
    row = decode_row(stored)
    row.outbox = []
    return row


if __name__ == "__main__":
    signal.signal(signal.SIGUSR1, lambda *_: armed.append(True))
    Delivery.send = send_or_die
    if os.environ.get("BREAK_OUTBOX"):
        formats.decode_row = decode_without_outbox
    main()
