"""Outages to tell of, and what a dry run makes of them."""

import copy
import re

from statusflow import settings
from statusflow.ingest.envelopes.decode import decode
from statusflow.model.wire import encode_json
from statusflow.notify import formatting
from statusflow.notify.dry_run import DryRun
from tests.diagnosis.story import at, condition, replicas
from tests.support.objects import START
from tests.support.programs import http_get

TEAMS = ("ads", "nlp", "vision")
CHAT = {"type": "slack", "url_env": "UNSET"}


def notices(events, **given):
    """Each with its receiver's name."""
    run = DryRun(settings.load(**given))
    found = [told for event in events for told in run.receive(decode(encode_json(event)))]
    return [*found, *run.finish()]


def metric(process, name):
    found = re.search(rf"^statusflow_notify_{re.escape(name)} (\S+)", http_get(f"{process.url}/metrics")[1], re.M)
    return float(found[1])


def told(story, **given):
    """The second and the title of each message."""
    return [(int(one.time - START), formatting.of_notice(one, None).title) for _, one in notices(story.events, **given)]


def steps(story, **given):
    return [(int(one.time - START), one.step) for _, one in notices(story.events, **given)]


class Service:
    """A Deployment that is up, with a Pod on `node` and, if it has two replicas, one elsewhere."""

    def __init__(self, story, name="web", team=None, node="node-1", count=1, namespace="ml"):
        self.story, self.name, self.count = story, name, count
        labels = {"team": team} if team else {}
        self.root = story.add("Deployment", name, **replicas(count, count), labels=labels, namespace=namespace)
        self.maker = story.add("ReplicaSet", f"{name}-abc", self.root, **replicas(count, count), namespace=namespace)
        self.pod = self.new_pod(f"{name}-0", node).run()
        self.others = [self.new_pod(f"{name}-{n}", "elsewhere").run() for n in range(1, count)]

    def new_pod(self, name, node):
        return self.story.pod(name, self.maker, node, namespace=self.root.metadata["namespace"])

    def fall(self):
        self.root.set(**replicas(self.count, self.count - 1))
        return self

    def crash(self, reason="Error"):
        """Its container exits twice, as soon as it starts. That is a loop, which ends only a while after `recover`."""
        code = 137 if reason == "OOMKilled" else 1
        self.pod.restart(code, reason, ready=False, startedAt=at(self.story.now)).pending("CrashLoopBackOff")
        return self.fall()

    def fail_to_start(self, reason="ErrImagePull", **waiting):
        """A fault that is over as soon as the container runs."""
        self.pod.pending(reason, **waiting)
        return self.fall()

    def fail_to_pull(self, image="hub.example.com/app:1", error="connection refused"):
        return self.fail_to_start(message=f'failed to pull image "{image}": {error}')

    def recover(self):
        self.pod.run(), self.root.set(**replicas(self.count, self.count))
        return self


def running_job(story, name="train", **more):
    job = story.add("Job", name, status={"active": 1}, **more)
    job.pod = story.pod(f"{name}-0", job).run()
    return job


def fail_job(job, code=137, reason="OOMKilled"):
    job.pod.fail(code, reason)
    return job.set(status={"active": 0, "conditions": [condition("Failed", seconds=job.story.now)]})


def failed_job(story, name="train", **more):
    return fail_job(running_job(story, name, **more))


def on_one_node(story, count=30, teams=TEAMS):
    """The Node, and its workloads. They lie in several namespaces, and so in several partitions."""
    node = story.node("gpu-7")
    return node, [Service(story, f"w{n}", teams[n % len(teams)], "gpu-7", namespace=f"ns{n % 5}") for n in range(count)]


def lose(node, services):
    node.ready("Unknown")
    for service in services:
        service.pod.ready(False), service.fall()


def heartbeat(story, cluster="default"):
    beat = {"type": "BOOKMARK", "object": {}, "cluster": cluster, "time": at(story.now), "watching_since": at(0)}
    story.events.append(beat)


def take_events(story):
    """Those since the last call, as a collector would send them now."""
    fresh = copy.deepcopy(story.events[getattr(story, "taken", 0) :])
    story.taken = len(story.events)
    return [{"type": event["type"], "object": event["object"]} for event in fresh]
