"""Reports that a job with GPUs may be hanging, because its log has been silent for much longer than usual.

The collector decides when a Pod is silent. That is only a suspicion, so the job is Progressing and becomes stuck later.
The rule is quiet while any other Pod of the job still writes to its log.
"""

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import NO_OPINION, Opinion, Rule, RuleContext
from statusflow.kinds.children.evidence import Topic
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.indexes import Index, Sum
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.health import Health
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.times import parse_time, whole_seconds

SILENT = Reason(
    "LogSilent",
    Rank.PROBE,
    Fault.WORKLOAD,
    "A job holds GPUs and has stopped writing to its log, so it may be hanging.",
    advice="Check whether its GPUs are busy, and take a stack dump of its ranks. Restart the job if it is hanging.",
)


def _join(pod: PodFacts, related: Related) -> None:
    output = next((one for one in related.evidence if one.topic == Topic.OUTPUT and one.longest_pause), None)
    if not (output and pod.phase == "Running" and pod.is_live):
        return
    has_restarted_since = output.time and pod.crash and (pod.crash.time or 0) >= (parse_time(output.time) or 0)
    pod.output = None if has_restarted_since else output


def _last_line_first(pod: PodFacts) -> float | None:
    return -time if pod.output and (time := parse_time(pod.output.time)) else None


SILENT_PODS = Index(PodFacts, _last_line_first)
WRITING_PODS = Sum(PodFacts, lambda pod: pod.output is not None and not pod.output.time)


def evaluate(context: RuleContext[None]) -> Opinion:
    pod = context.children.first(SILENT_PODS)
    if not pod or context.children.has(WRITING_PODS) or context.root.activity.wants_to_serve:
        return NO_OPINION
    output = pod.facts.output
    message = (
        f"It may hang: it holds GPUs, and has written nothing since {whole_seconds(output.time)}. "
        f"Before that its longest pause was {output.longest_pause} s"
    )
    finding = Finding(SILENT.code, message, output.container or None, parse_time(output.time), log="current")
    return Opinion(health=Health.PROGRESSING, is_waiting=True, causes=pod.with_origin(finding))


RULE = Rule(
    "silent jobs", evaluate, joins=[Join(PodFacts, _join)], watches=[SILENT_PODS], consults=[WRITING_PODS.is_zero]
)
