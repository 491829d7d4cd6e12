"""The metrics that only `serve` has, and who may see the names in them."""

import json
import time

import pytest

from statusflow.engine.local import LocalEngine
from statusflow.engine.policy import Policy
from statusflow.engine.route.intake import Rules
from statusflow.ingest.envelopes.decode import decode
from statusflow.kinds.muting import SEVERITY, SILENCE_UNTIL
from statusflow.metrics import labels
from statusflow.metrics.direct import DirectMetrics
from statusflow.settings import load
from statusflow.sources.engine_feed import EngineFeed
from statusflow.web.server_state import ServerState
from tests.diagnosis.story import Story, condition, gpus, replicas
from tests.notify.support import Service, failed_job, lose, on_one_node, take_events
from tests.support.objects import START, Replayed, deployment, pod
from tests.web.scrapes import by, scrape

TOKEN = {"Authorization": "Bearer s3cret"}


@pytest.fixture
def story():
    made = Story()
    made.now = int(time.time() - START) - 900
    return made


def holding(story, name, team, count, owner=None, **metadata):
    """A Deployment with one Pod that holds this many GPUs, and one that holds none."""
    root = story.add("Deployment", name, owner, **replicas(2, 2), labels={"team": team} if team else {}, **metadata)
    maker = story.add("ReplicaSet", f"{name}-abc", root, **replicas(2, 2), **metadata)
    story.pod(f"{name}-0", maker, spec=gpus(count), **metadata).run()
    root.spare = story.pod(f"{name}-1", maker, **metadata).run()
    return root


def degrade(root, reason="ImagePullBackOff"):
    root.spare.pending(reason)
    root.set(**replicas(2, 1))


def test_a_shared_cause_counts_once_in_all_and_once_for_each_team_that_it_still_hits(site, story):
    node, services = on_one_node(story, 8, ["ads", "nlp", "dev", "quick"])
    for service in services[1::4]:
        service.root.set(annotations={SEVERITY: "info"})
    for service in services[2::4]:
        service.root.set(annotations={SILENCE_UNTIL: "2100-01-01"})
    blip = Service(story, "blip", "ads")
    site.feed(*take_events(story), ago=900)
    story.wait(300), lose(node, services), failed_job(story, labels={"team": "ads"})
    site.feed(*take_events(story), ago=600)
    story.wait(590), blip.fail_to_start()
    for service in services[3::4]:
        service.pod.delete()
        service.pod = service.new_pod(f"{service.root.name}-new", "spare")
        service.recover()
    site.feed(*take_events(story))

    text = scrape(site)
    assert [one["held"] for one in site.get("/api/v1/incidents")["items"]].count(False) == 2
    assert by(text, "incidents", "cause", "fault", "severity", "silenced") == {
        "NodeNotReady infrastructure critical false": 1,
        "OOMKilled workload warning false": 1,
    }
    assert by(text, "team_incidents", "team", "cause", "severity", "silenced") == {
        "ads NodeNotReady critical false": 1,
        "ads OOMKilled warning false": 1,
        "nlp NodeNotReady info false": 1,
        "dev NodeNotReady critical true": 1,
    }


def test_a_silent_cluster_is_the_infrastructures_fault_and_no_teams(site):
    site.hear("eu", ago=300)
    found = by(scrape(site), "team_incidents", "cluster", "cause", "fault", "team")
    assert found == {"eu ClusterSilent infrastructure ": 1}


def test_gpus_follow_their_workloads_health_and_leave_with_it(site, story):
    chat, _, _ = (holding(story, *one) for one in (("chat", "nlp", 8), ("embed", "nlp", 2), ("toy", None, 1)))
    site.feed(*take_events(story))
    assert by(text := scrape(site), "gpus_held", "team", "health") == {"nlp Healthy": 10, " Healthy": 1}
    assert by(text, "gpus_held_unwell") == {}

    for word in ("ErrImagePull", "ImagePullBackOff"):
        degrade(chat, word), site.feed(*take_events(story))
        assert by(text := scrape(site), "gpus_held", "health") == {"Degraded": 8, "Healthy": 3}
        assert by(text, "gpus_held_unwell", "team", "cause", "fault") == {"nlp ImagePullFailed workload": 8}

    chat.delete(), site.feed(*take_events(story))
    assert (by(text := scrape(site), "gpus_held"), by(text, "gpus_held_unwell")) == ({"": 3}, {})


def test_the_gpus_of_a_stuck_workload_are_unwell(site):
    (record,) = Replayed([deployment(available=0)]).current.values()
    site.put(record | {"gpus": 4, "stuck": True})
    assert (by(text := scrape(site), "gpus_held", "health"), by(text, "gpus_held_unwell")) == (
        {"Progressing": 4},
        {"": 4},
    )


@pytest.mark.parametrize(
    "owners",
    [["JobSet"], ["Widget"], ["Widget", "Widget"], ["JobSet", "Widget"], ["Widget", "JobSet"], ["CronJob"]],
    ids=" over ".join,
)
def test_a_gpu_counts_once_however_many_records_hold_it(site, story, owners):
    owner = None
    for number, kind in enumerate(owners):
        owner = story.add(kind, f"owner-{number}", owner, status={"conditions": [condition("Ready")]})
    story.pod("rank-0", story.add("Job", "train", owner, status={"active": 1}), spec=gpus(8)).run()
    site.feed(*take_events(story))

    records = site.get("/api/v1/roots")["items"]
    assert len(records) == len(owners) + 1
    assert sum(record["gpus"] for record in records) == (8 if owners == ["CronJob"] else 8 * len(records))
    assert by(scrape(site), "gpus_held") == {"": 8}


def test_teams_and_causes_are_bounded_in_number_and_length_and_sums_stay_right(site, monkeypatch):
    monkeypatch.setattr(labels, "MAX_SERIES", 4)
    (broken,) = Replayed([deployment(), pod(waiting="ErrImagePull")]).current.values()
    for number, team in enumerate(["x" * 65] * 3 + ['a"}\n'] * 2 + [f"team-{n}" for n in range(20)]):
        resource = broken["resource"] | {"name": f"n{number}", "uid": f"u{number}", "labels": {"team": team}}
        cause = broken["causes"][0] | {"code": "Other", "reason": team}
        episode = broken["episode"] | {"origin": None}
        site.put(broken | {"resource": resource, "gpus": 1, "causes": [cause], "episode": episode})

    expected = {'a"}\n': 2, "team-0": 1, "team-1": 1, "Other": 21}
    for name, label in [("team_incidents", "team"), ("incidents", "cause"), ("gpus_held", "team")]:
        assert by(scrape(site), name, label) == expected, name


def test_nothing_is_counted_before_all_is_read(start_site, story):
    site = start_site(caught_up=False)
    degrade(holding(story, "chat", "nlp", 8)), site.feed(*take_events(story), ago=900)
    assert [word for word in ("incidents", "gpus") if f"statusflow_{word}" in scrape(site)] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "allowed", "refused"),
    [
        ({"token": "s3cret"}, TOKEN, [{}, {"Authorization": "Bearer wrong"}]),
        ({}, {}, [{"Host": "rebound.example"}]),
    ],
    ids=["with a token", "on loopback"],
)
def test_whoever_may_not_read_the_api_gets_the_same_counts_without_names(start_site, story, options, allowed, refused):
    direct = DirectMetrics(load(metrics_namespaces=True, metrics_unhealthy_roots=True))
    site = start_site(more_metrics=[direct], **options)
    node = story.node("private-node")
    services = [Service(story, f"private-{n}", f"private-{n}", node.name, namespace=f"private-{n}") for n in (1, 2)]
    roots = [holding(story, f"private-gpus-{n}", f"private-{n}", 4, namespace=f"private-{n}") for n in (1, 2)]
    site.feed(*take_events(story), ago=900)
    story.wait(300), lose(node, services), *map(degrade, roots), site.feed(*take_events(story), ago=600)
    for key, record in site.engine.current.items():
        direct.count(key, record)

    named = scrape(site, allowed)
    assert by(named, "tops_on_lost_node", "node") == {"private-node": 2}
    assert by(named, "gpus_held_unwell", "team") == {"private-1": 4, "private-2": 4}
    for headers in refused:
        site.get("/api/v1/roots", headers=headers, expect=401 if options else 403)
        text = scrape(site, headers)
        assert "private" not in text
        assert by(text, "gpus_held_unwell", "team") == {"Hidden": 8}
        for name in ("incidents", "gpus_held", "tops", "workloads", "top_unhealthy", "tops_on_lost_node"):
            assert by(text, name) == by(named, name) != {}, name
        assert by(text, "team_incidents") == {}
        assert (set(by(named, "tops", "cluster")), set(by(text, "tops", "cluster"))) == ({"default"}, {"Hidden-1"})
        assert 'cluster="default"' not in text
        series = [line.rpartition(" ")[0] for line in text.splitlines() if not line.startswith("#")]
        assert len(series) == len(set(series))


def test_direct_counts_follow_the_engine_until_a_record_expires(start_site):
    direct, engine = DirectMetrics(load()), LocalEngine(Policy(retention=100), Rules(), "default")
    site, feed = start_site(more_metrics=[direct]), EngineFeed(engine, ServerState(), direct.count)

    def after(seconds, *events):
        items = [item for event in events for item in decode(json.dumps(event).encode())]
        direct.announced(engine.receive(items, START + seconds).transitions)
        feed.catch_up()
        return scrape(site)

    assert by(after(1, deployment(available=0)), "tops", "health") == {"Progressing": 1}
    assert by(text := after(40, deployment()), "tops", "health") == {"Healthy": 1}
    assert (by(text, "time_to_ready_seconds_sum"), by(text, "top_transitions_total")) == ({"": 40}, {"": 2})
    assert by(after(50, deployment(type="DELETED")), "roots") == {}
    assert (by(after(5000), "roots"), engine.current) == ({}, {})
