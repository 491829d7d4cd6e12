"""CEL rules that are on by default. Each is read and compiled when the first object of its kind comes.

They run in this process, unlike the user's: they are tested, and loop only over an object's conditions.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from statusflow.envelopes.events import GroupKind, WatchEvent
from statusflow.resolvers.base import Verdict
from statusflow.resolvers.job_set import JOB_SET
from statusflow.resolvers.kueue import WORKLOAD
from statusflow.resolvers.leader_worker_set import LEADER_WORKER_SET
from statusflow.resolvers.ray import RAY_CLUSTER, RAY_JOB
from statusflow.rules.found import Found
from statusflow.rules.verdicts import TERMINATING, Subject

if TYPE_CHECKING:
    from statusflow.rules.cel import Program

FOLDER = Path(__file__).parent

_KINDS = (RAY_CLUSTER, RAY_JOB, WORKLOAD, JOB_SET, LEADER_WORKER_SET)

# As in the files. A Pod can come before its root does, and reading them for it would slow every start.
POD_LABELS = (
    ("jobset.sigs.k8s.io/jobset-name", JOB_SET),
    ("leaderworkerset.sigs.k8s.io/name", LEADER_WORKER_SET),
    ("ray.io/originated-from-cr-name", RAY_JOB),
)


@cache
def _program(kind: str) -> "Program":
    from statusflow.rules import cel, documents

    found, file = Found(), FOLDER / f"{kind}.yaml"
    documents.read(file.name, file.read_text(encoding="utf-8"), found)
    return cel.Program(found.rules[0].script)


def _judge(kind: str, event: WatchEvent) -> Verdict:
    if event.metadata.deletion_timestamp:
        return TERMINATING
    program = _program(kind)
    fields = program.prepare(Subject.of(event))
    # CEL cannot ask whether a top-level field exists, and a new object has no status.
    return program.run(fields | {name: fields.get(name) or {} for name in ("spec", "status")})


RULES: dict[GroupKind, Callable[[WatchEvent], Verdict]] = {kind: partial(_judge, kind[1]) for kind in _KINDS}
