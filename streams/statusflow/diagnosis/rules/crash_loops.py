"""Keeps a root Degraded while a container is in a crash loop, including the moments when the container looks healthy.

A loop begins with the second failure in a row, or the third in a job. It ends when the container has run clearly longer
than it took to fail. The rule ignores a single crash, a crash after a long run, and an exit that a reboot caused.
"""

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.diagnosis.rules import image_pulls
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, Span
from statusflow.kinds.children.pod_exits import as_loop
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import CRASH_LOOP, EXITED
from statusflow.model.health import Health


def _join(pod: PodFacts, related: Related) -> None:
    """Marks the Pod as broken while its looping container is down.

    The last exit replaces a bare back-off as the cause.
    """
    if not (pod.has_looped and pod.crash and pod.restarts and pod.restarts.well_since is None):
        return
    loop = as_loop(pod.crash)
    others = [finding for finding in pod.causes if not _is_part_of(loop, finding)]
    # A Pod that was evicted, or a container that now cannot start at all, has a newer cause.
    has_newer = any(finding.container in (None, loop.container) for finding in others)
    pod.broken, pod.causes = True, tuple(others if has_newer else (*others, loop))


def _is_part_of(loop: Finding, finding: Finding) -> bool:
    is_exit = finding.exit_code is not None or finding.reason.family == CRASH_LOOP.family
    return finding.container == loop.container and is_exit


def _proven_at(pod: PodFacts) -> float | None:
    return pod.restarts.proven_at if pod.restarts and pod.has_looped else None


def _code(pod: PodFacts) -> str:
    return pod.crash.code if pod.crash and pod.crash.code != EXITED.code else CRASH_LOOP.code


RUNNING_AGAIN = Index(PodFacts, _proven_at, code=_code)


def evaluate(context: RuleContext[None]) -> Opinion:
    recovered = context.lasted(RUNNING_AGAIN, 0)
    if not (unproven := context.children.firsts(RUNNING_AGAIN, skip=recovered)):
        return NO_OPINION
    causes = [finding for child in unproven for finding in child.with_origin(as_loop(child.facts.crash))]
    unlisted = context.children.count(RUNNING_AGAIN) - recovered - len(causes)
    return Opinion(health=Health.DEGRADED, causes=causes, unlisted=unlisted, blamed=[Span(RUNNING_AGAIN, recovered)])


RULE = Rule("crash loops", evaluate, joins=[Join(PodFacts, _join)], watches=[RUNNING_AGAIN], after=[image_pulls.RULE])
