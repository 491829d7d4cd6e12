"""Coverage-guided fuzzing of all that input reaches: `pip install atheris`, then `python -m tests.ingest.fuzz FOLDER`.

libFuzzer's options follow the folder, such as -max_total_time=600. An empty folder is seeded from the test data.
"""

import json
import sys
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["statusflow"]):
    from statusflow.collector.files import documents
    from statusflow.engine import local
    from statusflow.engine.policy import Policy
    from statusflow.engine.route.intake import Rules
    from statusflow.engine.route.trimming import trimmed
    from statusflow.engine.state import formats
    from statusflow.ingest.envelopes.decode import decode
    from statusflow.ingest.events import WatchEvent

from tests.ingest import test_envelopes as senders
from tests.support.cases import CASES
from tests.support.objects import pod


def run(data):
    engine = local.for_replay(Policy(), Rules(), "default")
    found = [document for _, document in documents.split(data.split(b"\n")) if isinstance(document, bytes)]
    for document in (*found, data):
        items = decode(document)
        rejected = engine.receive(items).rejected
        assert all(item.reason != "InternalError" for item in rejected), rejected
        for item in items if not rejected else ():
            # `feed` rejects on these two: text that is not UTF-8, in a field that no resolver reads.
            with suppress(ValueError, RecursionError):
                assert not isinstance(item, WatchEvent) or trimmed(item, Rules())
    for row in engine._rows.values():
        formats.decode_row(formats.encode_row(row))
    assert all(record.reason != "ResolverError" for record in engine.current.values())


def seed(folder):
    samples = [case["events"][-2:] for case in CASES]
    samples += [[wrap(pod())] for wrap in (senders.knative, senders.argo_events, senders.kubewatch)]
    for number, events in enumerate(samples):
        (folder / str(number)).write_text("\n".join(map(json.dumps, events)))
    (folder / "yaml").write_text("---\napiVersion: v1\nkind: List\nitems:\n- &a {apiVersion: v1, kind: Pod}\n- *a\n")


if __name__ == "__main__":
    corpus = Path(sys.argv[1])
    corpus.mkdir(exist_ok=True)
    if not any(corpus.iterdir()):
        seed(corpus)
    atheris.Setup(sys.argv, run)
    atheris.Fuzz()
