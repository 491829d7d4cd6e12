"""What each released format version stored still opens, whole, and carries on as it would have.

Each line of a fixture holds rows from the middle of a story, the facts that were still to come, and what those gave.
For a new version, run `python -m tests.contract.test_formats` once and commit the file. Never rewrite an old one.
"""

import base64
import json

import pytest

from statusflow.engine import formats
from statusflow.engine.facts import Tick
from statusflow.engine.outputs import Outputs, encode_json
from statusflow.engine.row import Row, Topic
from statusflow.model.messages import Record
from tests.support.cases import CASES, json_lines, timed
from tests.support.objects import deployment, pod
from tests.support.programs import DATA
from tests.support.stages import STEPPER, route

FIXTURES = sorted((DATA / "formats").glob("table-*.jsonl"))
PRESENT = DATA / "formats" / f"table-row{formats.ROW_FORMAT}-fact{formats.FACT_FORMAT}.jsonl"


def carry_on(rows, facts, offset):
    """What the facts announce. Only the fields that no corrected rule would change."""
    told = []
    for number, (key, fact) in enumerate(facts, offset):
        outputs = Outputs()
        STEPPER.step(rows.setdefault(key, Row()), formats.decode_fact(fact), number, outputs)
        for message in outputs.messages:
            if message.topic is Topic.FACTS:
                facts.append((message.key, message.value))
            elif message.value:
                event = json.loads(message.value)
                told.append([event["id"], event["data"].get("status"), event["data"].get("health")])
        rows[key].outbox = outputs.messages
    return told


def contents(rows):
    return {
        key: {
            "children": len(row.children),
            "outbox": len(row.outbox),
            "records": json.loads(encode_json(row.records())),
        }
        for key, row in rows.items()
    }


def test_the_present_formats_have_a_fixture():
    assert PRESENT in FIXTURES


@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda path: path.stem)
def test_a_released_format_opens(fixture):
    for sample in json_lines(fixture.read_text()):
        rows = {key: formats.decode_row(base64.b64decode(row)) for key, row in sample["rows"].items()}
        facts = [(key, base64.b64decode(fact)) for key, fact in sample["facts"]]

        assert contents(rows) == sample["contents"], sample["name"]
        assert carry_on(rows, facts, 10_000) == sample["told"], sample["name"]
        for held in sample["contents"].values():
            assert [Record.model_validate(record).version for record in held["records"]] == [
                r["version"] for r in held["records"]
            ]


@pytest.mark.parametrize(
    "stored", [b"", b"\x00", b"\x02" + b"\x00" * 20, b"\x01", b"\x01\x01" + b"\x00" * 20, b"\x01" + b"\x00" * 20]
)
@pytest.mark.parametrize("decode", [formats.decode_row, formats.decode_fact])
def test_what_is_unknown_or_damaged_is_never_misread(decode, stored):
    with pytest.raises(formats.FormatError):
        decode(stored)


def sample(name, events):
    facts = [fact for n, event in enumerate(events) for fact in route(json.dumps(event).encode(), n)]
    cut, rows = max(len(facts) - 2, 1), {}
    carry_on(rows, facts[:cut], 0)
    later = [*facts[cut:], (facts[-1][0], formats.encode_fact(Tick(2e9)))]
    stored = {
        "name": name,
        "rows": {key: base64.b64encode(formats.encode_row(row)).decode() for key, row in rows.items()},
        "contents": contents(rows),
        "facts": [[key, base64.b64encode(fact).decode()] for key, fact in later],
    }
    return stored | {"told": carry_on(rows, later, 10_000)}


if __name__ == "__main__":
    stories = {case["name"]: timed(case) for case in CASES[::5] if len(case["events"]) > 1}
    stories["compressed"] = [deployment(), *(pod(f"web-{n}", waiting="ErrImagePull") for n in range(400))]
    with PRESENT.open("x") as file:
        file.writelines(json.dumps(sample(*story)) + "\n" for story in stories.items())
