"""The incidents of a range, and the story of one."""

import pytest
from markdown_it import MarkdownIt

from statusflow.demo.week import Week
from statusflow.history.contract import PastIncidentQuery
from statusflow.history.ingest.batch import Heard, HistoryBatch
from statusflow.history.ingest.writing import store
from statusflow.history.reader import StoredHistory
from statusflow.history.storage.database import Database
from statusflow.incidents import ids, layout
from statusflow.model.times import format_time
from tests.diagnosis.story import Story, at, gpus
from tests.history.support import POLICY, in_story, keep, report_of
from tests.notify.support import Service, fail_job, lose, notices
from tests.support.objects import START

HOUR = 3600


@pytest.fixture
def story():
    return Story()


def listed(database, **query):
    return StoredHistory(database, POLICY).incidents(PastIncidentQuery(**in_story(query))).items


def told(database, id):
    return StoredHistory(database, POLICY).story(id)


def timeline(story):
    return [(line.time, line.step, line.text) for line in story.timeline]


def deploy(service, image):
    template = {"spec": {"containers": [{"name": "app", "image": image}]}}
    service.root.set(spec={"replicas": 1, "template": template})


def test_a_story_goes_from_the_change_through_the_fix_to_the_recovery(database, story):
    web = Service(story, team="nlp")
    deploy(web, "app:1"), story.wait(HOUR), deploy(web, "app:2"), story.wait(5)
    web.pod.terminate().delete()
    web.pod = web.new_pod("web-1", "node-1")
    web.fail_to_start()
    story.wait(600), deploy(web, "app:3"), story.wait(20), web.recover(), story.wait(HOUR), deploy(web, "app:4")
    keep(database, story.events)

    [incident] = listed(database)
    assert (incident.title, incident.severity) == ("Deployment ml/web was Degraded", "critical")
    whole = told(database, incident.id)
    assert timeline(whole) == [
        (at(HOUR), "change", "Deployment ml/web: image app:1 -> app:2"),
        (at(HOUR + 5), "failure", "Deployment ml/web broke: Pod web-1 [app] on node-1: ErrImagePull"),
        (at(HOUR + 605), "edit", "Deployment ml/web: image app:2 -> app:3"),
        (at(HOUR + 625), "recovery", "Deployment ml/web is well again"),
    ]
    assert (whole.facts["Lasted"], whole.facts["Teams"]) == ("10 min", "nlp")


def lose_a_zone(story):
    """Three Nodes, two minutes apart. A run that had held 8 GPUs for ten hours fails, and the services return."""
    nodes = [story.node(f"n{n}").set(labels={"topology.kubernetes.io/zone": "b"}) for n in range(3)]
    services = [Service(story, f"w{n}", team, f"n{n}") for n, team in enumerate(("ads", "ads", "nlp"))]
    job = story.add("Job", "train", status={"active": 1}, labels={"team": "nlp"})
    job.pod = story.pod("train-0", job, "n0", gpus()).run()
    (
        story.wait(10 * HOUR),
        lose(nodes[0], services[:1]),
        job.pod.disrupt("DeletionByTaintManager"),
        fail_job(job, 137, "Error"),
    )
    for node, service in zip(nodes[1:], services[1:], strict=True):
        story.wait(120), lose(node, [service])
    for node, service in zip(nodes, services, strict=True):
        story.wait(3 * HOUR), node.ready(), service.recover()
    story.wait(HOUR)


@pytest.mark.slow
def test_a_shared_incident_has_its_true_start_end_size_and_cost_from_any_of_its_ids(database, story):
    lose_a_zone(story), keep(database, story.events)

    [incident] = listed(database)
    assert incident.title == "3 Nodes of zone b were NotReady: 4 workloads of 2 teams"
    assert (incident.since, incident.ended, incident.severity) == (at(10 * HOUR), at(19 * HOUR + 240), "critical")
    assert (at(10 * HOUR), "failure", "Job ml/train failed") in timeline(told(database, incident.id))
    assert incident.gpu_hours_lost == report_of(database, by="cluster")["default"]["gpu_hours_lost"] == 80
    told_ids = {notice.alert.incident.id for _, notice in notices(story.events)}
    assert len(told_ids) > 1
    assert all(told(database, id).incident == incident for id in told_ids)
    rows = [(one.title, one.team, one.outcome, one.gpu_hours_lost) for one in told(database, incident.id).workloads]
    assert rows == [
        ("Deployment ml/w0", "ads", "recovered", 0),
        ("Job ml/train", "nlp", "failed", 80),
        ("Deployment ml/w1", "ads", "recovered", 0),
        ("Deployment ml/w2", "nlp", "recovered", 0),
    ]


def test_a_range_chooses_the_incidents_and_a_filter_their_share(database, story):
    lose_a_zone(story), keep(database, story.events)

    assert listed(database, until=9 * HOUR) == listed(database, since=19.5 * HOUR) == []
    assert listed(database, since=9 * HOUR, until=10 * HOUR) == listed(database)
    [share] = listed(database, label=["team=ads"])
    assert (share.title, share.gpu_hours_lost) == ("3 Nodes of zone b were NotReady: 2 workloads of team ads", 0)
    [late] = listed(database, since=18 * HOUR)
    assert told(database, late.id).incident == listed(database)[0]


def test_a_story_follows_a_cause_that_goes_on_hitting_workloads(story):
    services = [Service(story, f"w{n}") for n in range(12)]
    for service in services:
        story.wait(0.9 * HOUR), service.fail_to_pull()
    story.wait(100), keep(database := Database.in_memory(), story.events)

    [middle] = listed(database, since=5 * HOUR, until=5 * HOUR, name=["w4"])
    assert told(database, middle.id).incident.total == 12


def test_each_time_that_a_workload_broke_is_found_by_its_own_id(story):
    web = Service(story)
    for _ in range(3):
        story.wait(1000), web.fail_to_start(), story.wait(100), web.recover()
    keep(database := Database.in_memory(), story.events)

    incidents = listed(database)
    assert [told(database, one.id).incident.since for one in incidents] == [at(3200), at(2100), at(1000)]
    prefix = ids.anchor_of(incidents[0].id).prefix
    for unknown in (f"{prefix}{int(START) - 10**6:08x}", f"{prefix}{int(START) + 10**6:08x}", "f" * 18, "web"):
        assert told(database, unknown) is None


def test_a_time_in_which_nothing_watched_is_an_incident(database):
    heard = [Heard("eu-1", START + HOUR, START), Heard("eu-1", START + 3 * HOUR, START + 2 * HOUR)]
    store(database, HistoryBatch(heard=heard))

    [incident] = listed(database, label=["team=ads"])
    assert incident.title == "statusflow was blind: Cluster eu-1 was not heard from"
    assert (incident.since, incident.ended) == (at(HOUR), at(2 * HOUR))
    assert told(database, incident.id).incident == incident


def test_a_clusters_text_stays_text_in_markdown(story):
    hostile = "<img src=x> [a](http://a.example) *b* _c_ `d` ``e | f\\| @all #12 :tada: www.a.example &amp;\n# g"
    story.wait(100), Service(story, team="a|b").fail_to_start(message=hostile), story.wait(100)
    keep(database := Database.in_memory(), story.events)

    text = layout.markdown(told(database, listed(database)[0].id))
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(text)
    inline = [token for block in blocks for token in block.children or ()]
    assert {token.type for token in inline} == {"text", "code_inline", "strong_open", "strong_close"}
    plain = " ".join(token.content for token in inline if token.type == "text")
    assert [active for active in ("@", "#", ":tada:", "www.", "://") if active in plain] == []
    cells = ["".join(token.content for token in block.children) for block in blocks if block.children]
    assert sum(hostile.partition("\n")[0] in cell for cell in cells) == 2
    assert "a|b" in cells


def test_an_incident_is_open_while_its_node_is_broken_although_its_run_has_failed(database, story):
    node, job = story.node("n0"), story.add("Job", "train", status={"active": 1})
    job.pod = story.pod("train-0", job, "n0", gpus()).run()
    story.wait(HOUR), lose(node, []), job.pod.disrupt("DeletionByTaintManager"), fail_job(job, 137, "Error")
    story.wait(HOUR), keep(database, story.events)

    [incident] = listed(database)
    assert (incident.total, incident.ended) == (1, None)


def test_the_demos_bad_deploy_is_told_with_its_change(database):
    week = Week(START + 8 * 86400)
    keep(database, [event | {"time": format_time(time)} for time, beat in week.beats for event in beat])

    [incident] = listed(database, name=["summarizer"])
    assert "summarizer:2.2" in StoredHistory(database, POLICY).story(incident.id).facts["Change"]
