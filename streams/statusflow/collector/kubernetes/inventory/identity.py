"""What tells one real cluster from another, whatever name a user gives it."""

import hashlib
import re
import time

import msgspec

from statusflow.collector.kubernetes.api import Api
from statusflow.collector.kubernetes.failures import Reason, RequestFailure
from statusflow.collector.kubernetes.replies import Identified, Page, parse

KUBE_SYSTEM = "kube-system"
"""Every cluster has this Namespace from its first start, and it cannot be deleted."""

_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----(.*?)-----END CERTIFICATE-----", re.DOTALL)


class Identity(msgspec.Struct, frozen=True):
    """What is known of one real cluster. Collectors with other roles or other URLs each know a part of it."""

    uid: str = ""
    """The uid of the Namespace kube-system. It is empty if the role may not read that."""
    authorities: frozenset[str] = frozenset()
    """The fingerprints of the certificates that its API server is verified with."""
    servers: frozenset[str] = frozenset()
    """The URLs of its API server. They are the weakest evidence: from inside a Pod, most clusters have the same."""

    def resembles(self, other: "Identity") -> bool:
        """Whether they are one cluster, by the best evidence that both have."""
        if self.uid and other.uid:
            return self.uid == other.uid
        if self.authorities and other.authorities:
            return bool(self.authorities & other.authorities)
        return bool(self.servers & other.servers)

    def knows_server_of(self, other: "Identity") -> bool:
        return other.authorities <= self.authorities and other.servers <= self.servers

    def joined(self, other: "Identity") -> "Identity":
        return Identity(self.uid or other.uid, self.authorities | other.authorities, self.servers | other.servers)

    def __str__(self) -> str:
        mark = f"the uid {self.uid}" if self.uid else f"the CA {min(self.authorities, default='')[:12] or 'unknown'}"
        return f"the cluster at {min(self.servers, default='an unknown URL')} with {mark}"


class IdentifiedApi(Api):
    """An API client that can also tell which cluster it is talking to."""

    _has_read_uid = False
    _ask_again_at = 0.0

    async def identify(self) -> Identity:
        """Raises `RequestFailure`."""
        uid = ""
        # Each refusal is a line in the cluster's audit log, so a role that never had the right asks less often.
        if self._has_read_uid or time.monotonic() >= self._ask_again_at:
            uid = await self._uid()
            self._has_read_uid = self._has_read_uid or bool(uid)
            self._ask_again_at = time.monotonic() + self.tuning.longest_wait
        server = re.sub(r"//[^/]*@", "//", self.server).rstrip("/")  # it is stored, so it must hold no password
        return Identity(uid, self._authorities(), frozenset([server]))

    async def _uid(self) -> str:
        """Tries both list and get: the shipped role may only list Namespaces, and many others may only get this one."""
        if body := await self._if_allowed("/api/v1/namespaces", {"fieldSelector": f"metadata.name={KUBE_SYSTEM}"}):
            return next((parse(item, Identified).metadata.uid for item in parse(body, Page).items or ()), "")
        body = await self._if_allowed(f"/api/v1/namespaces/{KUBE_SYSTEM}", {})
        return parse(body, Identified).metadata.uid if body else ""

    async def _if_allowed(self, path: str, query: dict[str, str]) -> bytes | None:
        try:
            return await self.get(path, query)
        except RequestFailure as failure:
            if failure.reason not in (Reason.FORBIDDEN, Reason.NOT_SERVED):
                raise
            return None

    def _authorities(self) -> frozenset[str]:
        certificates = _CERTIFICATE.findall(self._login.credentials.ca_certificates) if self._login else []
        return frozenset(hashlib.sha256(b"".join(text.split())).hexdigest() for text in certificates)
