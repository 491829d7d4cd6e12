import base64
import json
import subprocess
import sys

from statusflow.engine.partition import Partition
from statusflow.engine.state import formats
from statusflow.engine.state.rows import Channel
from statusflow.worker.migrations.from_format1 import FromFormat1
from tests.support.cases import SITUATIONS, STORIES, json_lines, situation_events
from tests.support.programs import DATA, ROOT, environment
from tests.support.stages import EVALUATOR
from tests.worker.changelog.twin import LAYOUT

ALL_ROUTED = {0: 10**9}


def eventful_stories():
    """By name, the events of each situation and recording."""
    recordings = [
        *STORIES,
        *sorted((DATA / "kubelet").glob("*.jsonl")),
        *sorted((DATA / "controllers").glob("*.jsonl")),
    ]
    recorded = {f"recorded-{path.stem}": json_lines(path.read_text()) for path in recordings}
    # Workers are upgraded before collectors, so an earlier release is never sent evidence.
    recorded = {
        name: [one for one in events if one["object"].get("kind") != "Evidence"] for name, events in recorded.items()
    }
    return {name: situation_events(name) for name in SITUATIONS} | recorded


def run_on_release(variables, program, inputs):
    """Runs a program of this folder, which gives a line of JSON for each that it reads."""
    done = subprocess.run(
        [sys.executable, "-m", f"tests.worker.migrations.{program}"],
        input="".join(json.dumps(one) + "\n" for one in inputs),
        cwd=ROOT,
        env=environment(variables),
        stdout=subprocess.PIPE,
        text=True,
        check=True,
    )
    return json_lines(done.stdout)


def converted(rows, facts, *, first_offset=0, committed=0, input_offsets=ALL_ROUTED):
    """From base64 of format 1: the messages that the conversion sends, and the partition that a worker recovers."""
    conversion = FromFormat1(EVALUATOR, LAYOUT, input_offsets)
    stored = {key: base64.b64decode(row) for key, row in rows.items()}
    unapplied = [(key, offset, base64.b64decode(fact)) for offset, (key, fact) in enumerate(facts, first_offset)]
    turns = [conversion.take(stored, unapplied, committed), conversion.finish()]
    outboxes = [status.outbox for turn in turns for status in turn.outputs_alone().outboxes]
    sent = [message.value for outbox in outboxes for message in outbox if message.channel is not Channel.REVISIONS]
    return sent, Partition(EVALUATOR, (formats.decode_row(formats.encode_row(row)) for row in conversion.rows(0)))
