"""Adds to a container's exit what its log shows: a known error, the type of an exception, or the error's line.

The collector reads the log shortly after the exit. Until then, the rule uses the log of an earlier exit with the same
code in the same loop. Without a log, it matches the termination message against the signatures. It skips an exit that
already has an explanation, such as an OOM kill. If a probe killed the container, only a known error is added.
"""

from functools import lru_cache

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import probes
from statusflow.ingest.logs.signatures import summarize
from statusflow.ingest.logs.summary import LogSummary
from statusflow.kinds.children.evidence import Topic
from statusflow.kinds.children.findings import Ending, Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.declaration import NODE
from statusflow.model.reasons import Fault, NextStep, Rank, Reason
from statusflow.model.times import parse_time
from statusflow.model.wire import CauseSubject

GPU_FAILED = Reason(
    "GpuFailed",
    Rank.OUT_OF_MEMORY,
    Fault.INFRASTRUCTURE,
    "A container exited, and its log or termination message shows an error of the Node's GPU or driver.",
    advice="Cordon the Node so that no more Pods fail there. The cause's hint says what to repair.",
    next_step=NextStep.NODE,
)

_LOOP_SECONDS = 3600
"""If the start of a loop was not seen, it is assumed to be at most this long ago."""
_summarize_message = lru_cache(maxsize=1024)(summarize)


def _join(pod: PodFacts, related: Related) -> None:
    pod.amend(lambda finding: _explained(finding, pod, related) if _is_bare_exit(finding) else finding)


def _is_bare_exit(finding: Finding) -> bool:
    return finding.exit_code is not None and finding.ending is Ending.FAILURE and finding.rank > Rank.LOGGED


def _explained(exit: Finding, pod: PodFacts, related: Related) -> Finding:
    log = _log_of(exit, pod, related)
    if log and (log.signature or (not exit.was_killed and (log.exception or log.line))):
        exit = structs.replace(exit, message=_with_log(exit.message, log), has_log=True)
    else:
        log = _summarize_message(exit.message.partition(": ")[2])
        if exit.was_killed or not (log.signature or log.exception):
            return exit
    exit = structs.replace(exit, hint=log.hint or exit.hint)
    if log.signature or log.exception:
        exit = structs.replace(exit, error=structs.replace(log, line="", hint=""))
    if log.blames_node:
        node = CauseSubject(NODE[1], pod.node) if pod.node else None
        exit = structs.replace(exit, code=GPU_FAILED.code, word=exit.word or exit.code, subject=node)
    return exit


def _log_of(exit: Finding, pod: PodFacts, related: Related) -> LogSummary | None:
    read = related.evidence_of(Topic.EXIT, exit.container)
    if not read or read.exit_code != exit.exit_code:
        return None
    ended, restarts = exit.time or 0, pod.restarts
    loop_began = (restarts.alike_since or ended - _LOOP_SECONDS) if restarts else ended - _LOOP_SECONDS
    return read.log if min(loop_began, ended) <= (parse_time(read.time) or 0) <= ended else None


def _with_log(message: str, log: LogSummary) -> str:
    """Appends what the log shows. The line is left out if the termination message already quotes its start."""
    line = "" if log.line[:40] in message else log.line
    if log.signature:
        detail = (
            f": {line}" if line else f" ({log.exception})" if log.exception and log.exception not in message else ""
        )
        return f"{message}. Its log shows {log.signature}{detail}"
    if line:
        return f"{message}. Its log says: {line}"
    return message if log.exception in message else f"{message}. Its log shows {log.exception}"


RULE: Rule[None] = Rule("logs", joins=[Join(PodFacts, _join)], after=[probes.RULE])
