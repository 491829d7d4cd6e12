"""What a scope sees of the history, in each kind of database."""

import pytest

from statusflow.history.contract import EventQuery, PastIncidentQuery, ReportQuery, TimelineQuery
from statusflow.history.reader import StoredHistory
from statusflow.records.filters import Filter
from statusflow.records.scope import Grant, Scope
from tests.diagnosis.story import Story, replicas
from tests.history.support import POLICY, keep
from tests.notify.support import Service, lose
from tests.support.objects import START


def seen(database, *grants):
    """The names, on which the events, the timeline and the roots at an early moment must agree."""
    history = StoredHistory(database, POLICY, Scope(grants))
    roots = {root.id: root.name for root in history.model_at(START + 1, Filter()).roots()}
    assert {event.root for event in history.events(EventQuery()).items} == roots.keys()
    assert {lane["id"] for lane in history.timeline(TimelineQuery())["lanes"]} == roots.keys()
    assert history.scope_at(START + 1).ids == roots.keys()
    return sorted(roots.values())


@pytest.mark.slow
def test_a_label_shows_the_past_of_what_has_it_now_and_never_had_another_value(database):
    story = Story()
    teams = {"kept": ("nlp", "nlp"), "late": (None, "nlp"), "moved": ("ads", "nlp"), "lost": ("nlp", None)}
    teams |= {"theirs": ("ads", "ads"), "nobodys": (None, None)}

    def labels(name, when):
        return {"app.kubernetes.io/name": name} | ({"team": team} if (team := teams[name][when]) else {})

    roots = [story.add("Deployment", name, labels=labels(name, 0), **replicas(1, 1)) for name in teams]
    story.wait(100)
    for root in roots:
        root.set(labels=labels(root.name, 1))
    keep(database, story.events)

    nlp, ads = (Grant(labels={"team": [team]}) for team in ("nlp", "ads"))
    assert seen(database, nlp) == ["kept", "late"]
    assert seen(database, ads) == ["theirs"]
    assert seen(database, nlp, ads) == ["kept", "late", "theirs"]
    assert seen(database, Grant(labels={"team": ["nlp", "ads"]})) == ["kept", "late", "moved", "theirs"]
    assert seen(database, Grant(labels={"team": ["*", "!a*"], "app.kubernetes.io/name": ["l*"]})) == ["late"]
    assert len(seen(database, Grant(["def*"], ["ml"]))) == len(teams)
    for nothing in ((), (Grant(["eu"], ["ml"]),), (Grant(namespaces=["ML"]),), (Grant(namespaces=["m_"]),)):
        assert seen(database, *nothing) == []


def test_a_lost_zone_is_one_incident_for_a_team_that_was_on_only_two_of_its_nodes(database):
    story = Story()
    nodes = [story.node(f"node-{n}").set(labels={"topology.kubernetes.io/zone": "a"}) for n in range(3)]
    services = [Service(story, f"w{n}", team, f"node-{n}") for n, team in enumerate(("ads", "nlp", "nlp"))]
    story.wait(300)
    for node, service in zip(nodes, services, strict=True):
        lose(node, [service])
    story.wait(600)
    keep(database, story.events)
    history = StoredHistory(database, POLICY, Scope((Grant(labels={"team": ["nlp"]}),)))
    (incident,) = history.incidents(PastIncidentQuery()).items
    assert incident.title == "3 Nodes of zone a are NotReady: 2 workloads of team nlp"
    assert [(row["team"], row["incidents"]) for row in history.report(ReportQuery()).rows] == [("nlp", 1)]
