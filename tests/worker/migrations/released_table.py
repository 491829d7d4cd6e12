"""Runs on release 0.1. For each line of events on standard input, prints the table as a killed worker may leave it.

All events are routed. Each row has applied a seeded share of its facts, and its last outputs may not have been sent.
"""

import base64
import json
import random
import sys

from statusflow.engine.intake import Intake, Rules
from statusflow.engine.outputs import Outputs
from statusflow.engine.routing import Receipt
from statusflow.engine.row import Row, Topic
from statusflow.engine.stepping import Stepper
from statusflow.envelopes.decode import decode

from statusflow.engine import formats
from statusflow.engine.policy import Policy


def killed(events, start, chance):
    intake, stepper = Intake(Policy(), Rules()), Stepper(Policy(), Rules().catalog)
    facts, rows, stopped, sent = [], {}, set(), []
    for number, event in enumerate(events):
        (item,) = decode(json.dumps(event).encode())
        taken = intake.take(item, Receipt("default", start + number, 0, number))
        position = len(facts)
        facts += taken if isinstance(taken, list) else []
        while position < len(facts):
            (key, fact), position = facts[position], position + 1
            if chance.random() < 0.1:
                stopped.add(key)
            row, outputs = rows.get(key) or Row(), Outputs()
            if key in stopped or not stepper.step(row, formats.decode_fact(fact), position - 1, outputs):
                continue
            rows[key], row.outbox = row, outputs.messages
            if chance.random() < 0.1:
                stopped.add(key)
                continue
            facts += [(message.key, message.value) for message in row.outbox if message.topic is Topic.FACTS]
            sent += [message.value.decode() for message in row.outbox if message.topic <= Topic.ACTIONS]
    return {
        "rows": {key: base64.b64encode(formats.encode_row(row)).decode() for key, row in rows.items()},
        "facts": [(key, base64.b64encode(fact).decode()) for key, fact in facts],
        "sent": sent,
    }


if __name__ == "__main__":
    for seed, line in enumerate(sys.stdin):
        print(json.dumps(killed(*json.loads(line), random.Random(seed))))
