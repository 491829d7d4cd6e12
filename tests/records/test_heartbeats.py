"""Whether one root's record is known to hold at a given time."""

import pytest

from statusflow.ingest.events import Heartbeat
from statusflow.kinds.declaration import DEPLOYMENT, NODE, POD
from statusflow.model.wire import Watches
from statusflow.records.freshness import FreshnessTracker, freshness_of
from statusflow.records.heartbeats import WatchedRoot

NOW = 1000
WEB, RAY = "Deployment.apps", "RayJob.ray.io"


def beat(heard, *current, began=1, problem=None, **more):
    watches = [Watches(current=list(current), **more)] if current else None
    return Heartbeat(cluster="eu", time=heard, watching_since=began, problem=problem, watches=watches)


def events(heard):
    return Heartbeat(cluster="eu", time=heard)


def workers(heard):
    return Heartbeat(time=heard)


def assurance(words, updated=0):
    freshness = FreshnessTracker()
    for word in words:
        freshness.hear(freshness_of(word))
    subject = WatchedRoot("eu", DEPLOYMENT, "ml", {POD, NODE}, lambda selector: selector != "team=other", updated)
    return freshness.assurance(subject, NOW)


HOLDS = {
    "a fresh heartbeat": [beat(NOW, WEB, "Pod")],
    "an unrelated kind is behind": [beat(NOW, WEB, behind=[RAY], problem="rayjobs: HTTP 500")],
    "a restart": [beat(900, WEB, "Pod"), beat(NOW, WEB, began=890)],
    "collectors for several kinds": [beat(NOW, WEB), beat(NOW, "Pod", "Node", began=2)],
    "the Nodes' collector belongs to an earlier set-up": [beat(500, "Node"), beat(NOW, WEB, began=600)],
    "another namespace's collector has stopped": [beat(NOW, WEB), beat(900, WEB, "Pod", began=2, namespaces=["ads"])],
    "a heartbeat for the whole cluster": [beat(NOW)],
    "no heartbeats": [events(5), workers(NOW)],
    "heartbeats only of other kinds": [beat(5), beat(900, RAY, began=10), workers(NOW)],
}
IN_DOUBT = {
    "the collector has stopped": [beat(999, WEB), events(NOW), workers(NOW)],
    "its kind is still being listed": [beat(900, WEB), beat(NOW, "Pod", began=990, behind=[WEB])],
    "its Pods are behind": [beat(NOW, WEB, behind=["Pod"])],
    "only another namespace is watched": [beat(900, WEB), beat(NOW, WEB, began=2, namespaces=["ads"]), workers(NOW)],
    "only other kinds are watched": [beat(900, WEB), beat(NOW, "Node", began=2), workers(NOW)],
    "only other labels are watched": [beat(900, WEB), beat(NOW, WEB, began=2, selector="team=other"), workers(NOW)],
    "the Pods' collector has stopped": [beat(NOW, WEB), beat(900, "Pod", began=2)],
    "a problem with kinds that are not named": [beat(NOW, problem="the watch is down")],
    "no heartbeats, and the workers are behind": [events(5), workers(999)],
}


@pytest.mark.parametrize("case", [*HOLDS, *IN_DOUBT])
def test_what_the_senders_have_said(case):
    assert bool(assurance((HOLDS | IN_DOUBT)[case]).doubt) == (case in IN_DOUBT)


def test_a_sender_without_heartbeats_may_take_over_from_a_collector():
    words = [beat(100, WEB), events(900), workers(NOW)]
    assert (bool(assurance(words, updated=90).doubt), assurance(words, updated=900).doubt) == (True, None)


def test_changes_count_from_when_the_lists_were_complete():
    assert assurance([beat(980, "Pod", behind=[WEB]), beat(990, WEB, "Pod"), beat(NOW, WEB, "Pod")]).steady_since == 990
