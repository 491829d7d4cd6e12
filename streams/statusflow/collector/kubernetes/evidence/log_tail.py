"""Reads the end of a container's log, and the time of each line."""

import re
from dataclasses import dataclass
from datetime import datetime
from urllib.parse import quote

from statusflow.collector.kubernetes.evidence.requests import NoAnswer, Outcome, Requests, Right
from statusflow.kinds.children.evidence import About

READ_LOGS = Right("get", "", "pods/log", "no cause will come from a container's log, and no silent job will be noticed")

MAX_BYTES = 256 * 1024
_FEWER_LINES = (60, 15)
"""A runtime stores a long line in pieces of 16 KiB, and the kubelet counts each as a line. So 15 always fit."""

_STAMP = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d)) ", re.MULTILINE)
# The kubelet has sent its status 200 before it finds that the log is gone, so the error comes as the log.
_NO_LOG = re.compile(rb"unable to retrieve container logs|failed to (?:try resolving symlinks|open log file)")


@dataclass(frozen=True)
class LogTail:
    text: str
    """It is without the kubelet's stamps."""
    times: list[float]
    """One for each line that has a stamp, by the Node's clock."""


async def read_tail(requests: Requests, pod: About, container: str, lines: int, *, previous: bool = False) -> LogTail:
    """Raises `NoAnswer`."""
    path = f"/api/v1/namespaces/{quote(pod.namespace, safe='')}/pods/{quote(pod.name, safe='')}/log"
    query: dict[str, str | int] = {"container": container, "timestamps": "true", "limitBytes": MAX_BYTES}
    if previous:
        query["previous"] = "true"
    for count in (lines, *(fewer for fewer in _FEWER_LINES if fewer < lines)):
        body = await requests.get(READ_LOGS, pod.namespace, path, query | {"tailLines": count}, MAX_BYTES)
        if _NO_LOG.match(body):
            raise NoAnswer(Outcome.MISSING)
        if len(body) < MAX_BYTES:  # else the limit has cut off the end, which is where the error is
            return _parsed(body.decode(errors="replace"))
    raise NoAnswer(Outcome.TOO_LARGE)


def _parsed(log: str) -> LogTail:
    times: list[float] = []

    def take(stamp: re.Match[str]) -> str:
        try:
            times.append(datetime.fromisoformat(stamp[1]).timestamp())
        except ValueError:
            return stamp[0]
        return ""

    return LogTail(_STAMP.sub(take, log), times)
