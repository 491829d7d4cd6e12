"""The fault suite's short, seeded run. `./dev chaos` is the long one."""

import pytest

from tests.chaos import verifier
from tests.chaos.run import READER_FAULTS, WORKER_FAULTS, Chaos


@pytest.mark.timeout(500)
def test_nothing_is_lost_or_invented(pipeline, kafka):
    chaos = Chaos(pipeline, kafka, seed=1, rate=100, roots=100, history=str(pipeline.folder / "history.db"), log=print)

    counts = chaos.run([*WORKER_FAULTS, *READER_FAULTS, "poison", "recreate_changes"])

    assert (verifier.violations(counts), chaos.exits) == ({}, [])
    assert min(counts["changes"], counts["actions"], counts["stuck events"], counts["notifications"]) > 0


def test_the_verifier_catches_a_worker_that_forgets_its_outbox(pipeline, kafka):
    env = {"BREAK_OUTBOX": "1", "STATUSFLOW_SESSION_TIMEOUT": "6"}

    counts = Chaos(pipeline, kafka, seed=1, rate=100, roots=20, env=env).run(["kill_between_row_and_outputs"])

    assert counts["lost changes"] > 0
    assert counts["gaps or reorderings"] > 0
