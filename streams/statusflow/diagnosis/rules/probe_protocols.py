"""Reports a probe whose port answers in another protocol. Waiting will not make such a probe pass.

The rule ignores a probe that gets no answer, or that gets an error in its own protocol. The health changes only after
the Event has been repeated.
"""

import re

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import pod_events, probe_ports
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.model.reasons import Fault, Rank, Reason

WRONG_PROTOCOL = Reason(
    "ProbeProtocolWrong",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "A probe's port answers in a protocol that the probe does not use.",
    advice="Change the probe's type or `scheme` to match the port, or point the probe at another port.",
    waiting_helps=False,
)

# The kubelet passes on the errors of Go's HTTP and gRPC clients. A binary answer is quoted in them byte by byte.
_ANSWERS = (
    (
        re.compile(r'(malformed HTTP (?:status code|response|version)) "\\x15\\x03.*'),
        "The probe speaks HTTP, and the port speaks TLS",
    ),
    (
        re.compile(r"(malformed HTTP (?:status code|response|version)).*"),
        "The probe speaks HTTP/1, and the port speaks another protocol, such as gRPC",
    ),
    (
        re.compile(r"(server gave HTTP response to HTTPS client|first record does not look like a TLS handshake)"),
        "The probe speaks HTTPS, and the port speaks a protocol without TLS",
    ),
    (
        re.compile(r"(error reading server preface: http2: frame too large).*"),
        "The probe speaks gRPC, and the port speaks another protocol",
    ),
)


def _join(pod: PodFacts, related: Related) -> None:
    if related.events:
        repeated = {event.message for event in related.events if event.has_recurred}
        pod.amend(lambda finding: _checked(finding, may_be_over=finding.message not in repeated))


def _checked(finding: Finding, *, may_be_over: bool) -> Finding:
    if not (finding.was_killed or finding.code == pod_events.UNHEALTHY.code):
        return finding
    for pattern, sentence in _ANSWERS:
        if found := pattern.search(finding.message):
            finding = structs.replace(finding, message=f"{finding.message[: found.end(1)]}. {sentence}")
            if finding.was_killed:
                return finding
            return structs.replace(finding, code=WRONG_PROTOCOL.code, word=finding.code, may_be_over=may_be_over)
    return finding


RULE: Rule[None] = Rule("probe protocols", joins=[Join(PodFacts, _join)], after=[probe_ports.RULE])
