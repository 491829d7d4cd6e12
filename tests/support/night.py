"""A bad night in one cluster: crash loops, a lost Node and a failing GPU job, as `collect` would send it."""

import json
import re

from statusflow.model.times import format_time, parse_time
from tests.diagnosis.story import Story, at, condition, exit_, replicas
from tests.support.objects import START

STATEFUL_SETS = 24
LOOP = range(300, 900)
NODE_OUTAGE = range(1000, 4600)
LENGTH = 4800

_TIME = re.compile(r"20\d\d-\d\d-\d\dT[\d:.]+Z")


def moved(events, seconds):
    """With every time in them later by so many whole seconds."""
    return json.loads(_TIME.sub(lambda found: format_time(parse_time(found[0]) + seconds), json.dumps(events)))


def _crash_loop(number):
    """Each in a namespace of its own, so that all partitions of the table have work."""
    story, place = Story(), {"namespace": f"team-{number}"}
    root = story.add("StatefulSet", f"store-{number}", **replicas(1, 1), generation=1, **place)
    pod = story.pod(f"store-{number}-0", root, "node-1", **place).run()
    for count, story.now in enumerate(range(LOOP.start + number, LOOP.stop, 60), 1):
        waiting = {"waiting": {"reason": "CrashLoopBackOff"}}
        pod._is("Running", False, state=waiting, lastState=exit_(1, story.now), restartCount=count)
        root.set(**replicas(1, 0))
    story.now = LOOP.stop + number
    pod.run()
    root.set(**replicas(1, 1))
    return story.events


def _lost_node():
    story = Story()
    story.node("node-1")
    node = story.node("node-2")
    root = story.add("StatefulSet", "vectors", **replicas(1, 1), generation=1, namespace="search")
    pod = story.pod("vectors-0", root, "node-2", namespace="search").run()
    story.now = NODE_OUTAGE.start
    node.ready("Unknown"), pod.ready(False), root.set(**replicas(1, 0))
    story.now = NODE_OUTAGE.stop
    node.ready(), pod.ready(), root.set(**replicas(1, 1))
    return story.events


def _silent_outage():
    """Nothing tells of it but a timer: its Pod is not ready for five minutes, with no cause."""
    story = Story()
    root, _, (pod,) = story.service("StatefulSet", name="ranker")
    story.now = 2000
    pod.ready(False), root.set(**replicas(1, 0))
    story.now = 2300
    pod.ready(), root.set(**replicas(1, 1))
    return story.events


def _gpu_job():
    story = Story()
    job, (first, second) = story.training(containers=[{"name": "app", "resources": {"limits": {"nvidia.com/gpu": 8}}}])
    story.now = 700
    first.fail(134, message="CUDA error: uncorrectable ECC error encountered")
    story.now = 730
    second.fail(1, message="NCCL timeout")
    job.set(status={"conditions": [condition("Failed", seconds=730)]})
    return story.events


def night(*, heartbeats):
    """In order. No two events have the same time, so there is one right order to put them back into."""
    events = [*_lost_node(), *_silent_outage(), *_gpu_job(), *(e for n in range(STATEFUL_SETS) for e in _crash_loop(n))]
    beat = {"type": "BOOKMARK", "object": {}, "watching_since": at(0)}
    events += [beat | {"time": at(second)} for second in range(0, LENGTH + 1, 30) if heartbeats]
    events.sort(key=lambda event: parse_time(event["time"]))
    seconds = [parse_time(event["time"]) - START for event in events]
    return [
        event | {"time": at(s + (n - seconds.index(s)) / 1000)}
        for n, (s, event) in enumerate(zip(seconds, events, strict=True))
    ]
