"""Works out whether a pull failed because of the image, the credentials, or a registry that cannot be reached.

A pull that the kubelet has postponed, because too many started at once, does not break the Pod.
"""

import re

from msgspec import structs

from statusflow.diagnosis.inputs import Join, Related
from statusflow.diagnosis.rule import Rule
from statusflow.kinds.children.findings import Finding
from statusflow.kinds.children.pod_causes import is_bare_back_off, with_pull_error
from statusflow.kinds.children.pod_facts import PodFacts
from statusflow.kinds.children.pod_reasons import PULL_FAILED, REGISTRY_UNAVAILABLE
from statusflow.model.reasons import Fault, Rank, Reason
from statusflow.model.wire import CauseSubject

THROTTLED = Reason(
    "PullThrottled",
    Rank.IMAGE,
    Fault.INFRASTRUCTURE,
    "The kubelet has postponed a pull because too many started at once.",
    advice="Wait for the kubelet to retry. If this happens often, raise its `registryPullQPS` and `registryBurst`.",
)

_image = re.compile(r'(?:image|reference) "([^"\s]+)"').search
_is_unavailable = re.compile(
    r"i/o timeout|connection re(?:fused|set)|no route to host|TLS handshake timeout|deadline exceeded|\bEOF\b"
    r"|\b(?:429|50[0234]) |toomanyrequests|Temporary failure in name resolution|server misbehaving"
).search
_DOWN = "The registry is down, or the Node cannot reach it."
# The first match wins. A registry hides whether a private image exists, so "denied" can also mean that it does not.
_HINTS = (
    (
        r"Temporary failure in name resolution|server misbehaving",
        "The Node gets no answer from DNS for the registry's host.",
    ),
    (r"no such host", "DNS does not know the registry's host. Check its name in the image."),
    (r"\b429 |toomanyrequests", "The registry limits the rate of pulls. Log in to it, or use a mirror."),
    (r"x509: ", "The Node does not trust the registry's certificate."),
    (r"no match for platform|no matching manifest", "The image was not built for the Node's architecture."),
    (r"no space left on device", "The Node's disk has no room for the image."),
    (r"\b50[0234] ", _DOWN),
    (
        r"repository does not exist or may require",
        "Either there is no such image, or the Pod has no credentials for it.",
    ),
    (
        r"(?i)\b40[13] |unauthorized|failed to authorize|denied|no basic auth credentials",
        "The registry refuses the pull. The Pod has no credentials for it, or wrong ones. Check its imagePullSecrets.",
    ),
    (r"(?i)not ?found|manifest unknown|name unknown", "The registry has no such image or tag."),
)


def _join(pod: PodFacts, related: Related) -> None:
    if not any(map(_is_pull, pod.causes)):
        return
    pod.causes = tuple(_explained(finding, related) if _is_pull(finding) else finding for finding in pod.causes)
    pod.broken = pod.broken and any(finding.code != THROTTLED.code for finding in pod.causes)


def _is_pull(finding: Finding) -> bool:
    return finding.code in (PULL_FAILED.code, REGISTRY_UNAVAILABLE.code)


def _explained(finding: Finding, related: Related) -> Finding:
    for event in related.events:
        is_its_error = event.container == finding.container and event.message.startswith("Failed to pull image")
        if is_its_error and is_bare_back_off(finding):
            finding = with_pull_error(finding, event.message.partition('": ')[2])

    if "pull QPS exceeded" in finding.message:
        return structs.replace(finding, code=THROTTLED.code)
    image = _image(finding.message)
    # Remove the image's name, which could contain any of the words that the patterns look for.
    error = finding.message.replace(image[1], "") if image and "/" in image[1] else finding.message
    hint = next((hint for pattern, hint in _HINTS if re.search(pattern, error)), "")
    if not image:
        return structs.replace(finding, hint=hint)
    if finding.code == REGISTRY_UNAVAILABLE.code or _is_unavailable(error):
        registry = CauseSubject("Registry", _host(image[1]))
        return structs.replace(finding, code=REGISTRY_UNAVAILABLE.code, subject=registry, hint=hint or _DOWN)
    return structs.replace(finding, subject=CauseSubject("Image", image[1]), hint=hint)


def _host(image: str) -> str:
    """Returns the image's registry. As in container runtimes, the first part is a host only if it looks like one."""
    first, slash, _ = image.partition("/")
    return first if slash and ("." in first or ":" in first or first == "localhost") else "docker.io"


RULE: Rule[None] = Rule("image pulls", joins=[Join(PodFacts, _join)])
