"""Explains an unready Pod whose status gives no cause, with the Events that match its current state."""

import re

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.diagnosis.rules import lost_nodes
from statusflow.kinds.children.event_facts import EventFacts
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_causes import missing_config
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_states import Unready
from statusflow.model.reasons import BY_WORD, Fault, NextStep, Rank, Reason

UNHEALTHY = Reason(
    "Unhealthy",
    Rank.PROBE,
    Fault.WORKLOAD,
    "A container is running, but its probe fails.",
    advice=(
        "Read the container's log to see whether it is still starting. If it is up, check the probe's path and timeout."
    ),
    follows_disruption=True,
)
MISSING_OBJECT = Reason(
    "MissingObject",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "A volume names a ConfigMap, a Secret or a key that does not exist.",
    advice="Create the object or the key in the Pod's namespace, or correct its name in the volume.",
    waiting_helps=False,
)
MOUNT_REFUSED = Reason(
    "MountRefused",
    Rank.NOT_STARTED,
    Fault.WORKLOAD,
    "A volume names a path that does not exist, or that may not be mounted.",
    advice="Check the volume's path and file system type, and that the Node or the file server allows the mount.",
    waiting_helps=False,
)
VOLUME_FAILED = Reason(
    "VolumeFailed",
    Rank.NOT_STARTED,
    Fault.INFRASTRUCTURE,
    "A volume cannot be attached or mounted.",
    advice="Check the storage driver's Pods, and whether the volume is still attached to another Node.",
    words=("FailedMount", "FailedAttachVolume"),
    follows_disruption=True,
)
NO_SANDBOX = Reason(
    "SandboxFailed",
    Rank.NOT_STARTED,
    Fault.INFRASTRUCTURE,
    "The Node cannot set up the Pod's sandbox or its network.",
    advice="Check the Node's network plugin and container runtime, and whether the Node has run out of Pod addresses.",
    words=("FailedCreatePodSandBox", "NetworkNotReady"),
    next_step=NextStep.NODE,
)
NOT_SCHEDULED = Reason(
    "FailedScheduling",
    Rank.NOT_STARTED,
    Fault.INFRASTRUCTURE,
    "An Event from the scheduler says that it cannot place the Pod, but the Pod's status does not.",
    advice="Read in the message what the scheduler rejected. Then relax the Pod's constraints, or add capacity.",
    follows_disruption=True,
)
OTHER_EVENT = Reason(
    "PodEvent",
    Rank.PROBE,
    Fault.WORKLOAD,
    "The Pod is not ready, and has a Warning Event for which statusflow has no more specific reason.",
    advice="Read the Event in the message. It may not be the cause, so check the Pod's other Events too.",
)

# The kubelet's volume plugins say `configmap "x" not found`, and the API server says `configmaps "x" not found`.
_LACKS_KEY = "references non-existent"
# These errors are final. A volume that is only slow to attach or to format gives a timeout instead.
_is_refused = re.compile(
    r"(?i)hostPath type check failed|no such file or directory|(?:access|permission) denied|wrong fs type"
).search


def _join(pod: PodFacts, related: Related) -> None:
    if not pod.unready or pod.leaving or pod.causes or pod.is_excused:
        return
    # If two Events have the same reason, the later one in this order wins, so a specific Event beats a vague one.
    events = sorted((event for event in related.events if not event.is_normal), key=lambda event: not event.is_vague)
    found = {event.reason: finding for event in events if (finding := _finding(pod, pod.unready, event))}
    if pod.phase != "Pending" and UNHEALTHY.code in found:
        found = {UNHEALTHY.code: found[UNHEALTHY.code]}  # it says directly why the Pod is not ready
    pod.warnings = tuple(found[reason] for reason in sorted(found))


def _finding(pod: PodFacts, unready: Unready, event: EventFacts) -> Finding | None:
    if event.reason == UNHEALTHY.code:
        still_fails = event.container in unready.running or (event.container is None and unready.running)
        if not (still_fails and event.is_about(unready.since)):
            return None
        return Finding(UNHEALTHY.code, event.message, event.container, unready.since, log="current")
    if _is_overcome(pod, unready, event):
        return None

    reason, subject = BY_WORD.get(event.reason), None
    if reason is VOLUME_FAILED and ((subject := missing_config(event.message)) or _LACKS_KEY in event.message):
        reason = MISSING_OBJECT
    elif reason is VOLUME_FAILED and _is_refused(event.message):
        reason = MOUNT_REFUSED
    elif reason not in (VOLUME_FAILED, NO_SANDBOX, NOT_SCHEDULED):
        reason = None
    code = (reason or OTHER_EVENT).code
    return Finding(
        code,
        event.message,
        event.container,
        unready.since,
        word=event.reason,
        may_be_over=not event.has_recurred,
        subject=subject,
    )


def _is_overcome(pod: PodFacts, unready: Unready, event: EventFacts) -> bool:
    """Returns whether the Pod has got past the Event's problem.

    It can stay Pending long after, as during a download.
    """
    if event.reason == NOT_SCHEDULED.code:
        return bool(pod.node)
    if event.reason == lost_nodes.NODE_NOT_READY.code or (unready.progressed_at or 0) > (event.last or 0):
        return True
    return pod.phase != "Pending" and (event.last or 0) < (unready.since or 0)


RULE: Rule[None] = Rule("pod events", joins=[Join(PodFacts, _join)], after=[lost_nodes.RULE])
