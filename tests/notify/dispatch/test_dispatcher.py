"""Who is told what, and when: stories through the engine and the dispatcher, by the story's own clock."""

import pytest

from statusflow.notify import formatting
from statusflow.notify.dry_run import UNROUTED
from tests.diagnosis.story import condition, replicas
from tests.notify.support import CHAT, TEAMS, Service, failed_job, lose, notices, on_one_node, steps, told
from tests.support.cases import SITUATIONS, situation_events
from tests.support.objects import START

HOOK = {"receivers": {"hook": {"type": "webhook", "url_env": "UNSET", "secret_env": "UNSET"}}}
ALERTMANAGER = {"alertmanagers": ["http://127.0.0.1:1"]}


@pytest.mark.sampled(8)
@pytest.mark.parametrize("name", [name for name in SITUATIONS if name.startswith("quiet-")])
def test_a_quiet_situation_tells_nobody(name):
    assert notices(situation_events(name), **HOOK, **ALERTMANAGER) == []


def test_one_incident_from_the_hold_through_a_change_of_cause_to_the_recovery(story):
    web = Service(story)
    story.wait(100), web.crash()
    for reason in ("OOMKilled", "Error", "OOMKilled"):
        story.wait(200), web.crash(reason)
    story.wait(200), web.recover(), story.wait(3600)
    assert told(story) == [
        (160, "Critical: Deployment ml/web is Degraded, not serving"),
        (360, "Update: Deployment ml/web is Degraded, not serving"),
        # It serves from 900 on, which is no update. After eight failures it must run for 120 s, and then for the hold.
        (1080, "Resolved: Deployment ml/web has recovered"),
    ]
    assert len({notice.alert.key for _, notice in notices(story.events)}) == 1


# A container that failed twice is Degraded until it has run for 30 s.
@pytest.mark.parametrize(("fault", "seconds"), [(Service.fail_to_start, 59), (Service.crash, 29)])
def test_a_blip_is_not_told(story, fault, seconds):
    web = Service(story)
    story.wait(100), fault(web), story.wait(seconds), web.recover(), story.wait(3600)
    assert (told(story), len(told(story, hold=30))) == ([], 2)


@pytest.mark.parametrize("deleted_after", [0, 1, None])
def test_a_failure_is_told_at_once_and_expires_whether_or_not_it_is_deleted(story, deleted_after):
    Service(story), story.wait(100)
    job = failed_job(story)
    if deleted_after is not None:
        story.wait(deleted_after), job.delete()
    story.wait(7200), job.delete(), story.wait(7200)
    assert told(story) == [(100, "Warning: Job ml/train has Failed")]
    (_, opened), (_, ended) = notices(story.events, **HOOK)
    assert opened.alert.incident.roots[0].causes[0].reason == "OOMKilled"
    assert (round(ended.time - opened.time), ended.resolution) == (3600, "expired")


def test_a_degraded_job_that_fails_is_an_update_at_once(story):
    job, (rank, _) = story.training()
    story.wait(100), rank.pending("ErrImagePull"), story.wait(100)
    job.set(status={"conditions": [condition("Failed")]}).delete(), story.wait(7200)
    assert told(story) == [
        (160, "Warning: PyTorchJob ml/sft is Degraded"),
        (200, "Update: PyTorchJob ml/sft has Failed"),
    ]


def test_a_deletion_resolves_at_once_and_a_fix_only_once_it_works(story):
    doomed, fixed = Service(story, "doomed"), Service(story, "fixed")
    story.wait(100), doomed.crash(), fixed.crash(), story.wait(100)
    doomed.root.delete(), fixed.pod.terminate().delete()
    fixed.pod = fixed.new_pod("fixed-1", "node-1").pending()
    story.wait(500), fixed.recover(), story.wait(100)
    assert told(story)[2:] == [
        (200, "Resolved: Deployment ml/doomed was deleted"),
        (760, "Resolved: Deployment ml/fixed has recovered"),
    ]


def test_a_stuck_job_is_a_warning_until_it_runs(story):
    job = story.add("Job", "train", status={"active": 1})
    pod = story.pod("p", job).pending()
    story.wait(1000), pod.run(), story.wait(100)
    assert told(story) == [(900, "Warning: Job ml/train is stuck"), (1060, "Resolved: Job ml/train has recovered")]


@pytest.mark.parametrize(("down", "up"), [(10, 20), (30, 100), (70, 40), (90, 90), (70, 400)])
def test_a_flapping_root_is_one_incident(story, down, up):
    web = Service(story)
    for _ in range(20):
        story.wait(up), web.fail_to_start(), story.wait(down), web.recover()
    story.wait(3600)
    # The first recovery cannot be told from a real one. After a relapse, none is believed for long.
    believed = ["opened", "resolved"] if down > 60 < up else []
    assert [step for _, step in steps(story)] == [*believed, "opened", "resolved"]


@pytest.mark.parametrize(("down", "up"), [(10, 20), (70, 40), (90, 90)])
def test_a_crash_loop_that_serves_between_its_crashes_is_one_incident(story, down, up):
    web = Service(story)
    for _ in range(20):
        web.pod.crash_after(up), web.pod.pending("CrashLoopBackOff"), web.fall(), story.wait(down), web.recover()
    story.wait(3600)
    assert [step for _, step in steps(story)] == ["opened", "resolved"]


@pytest.mark.parametrize("end", ["Complete", "Suspended"])
def test_a_flapping_job_that_comes_to_rest_is_resolved_after_a_hold(story, end):
    job = story.add("Job", "train", status={"active": 1})
    pod = story.pod("p", job).run()
    for _ in range(5):
        story.wait(10), pod.pending("CrashLoopBackOff"), story.wait(70), pod.run()
    job.set(spec={"suspend": end == "Suspended"}, status={"conditions": [condition(end)]}), story.wait(3600)
    assert steps(story) == [(70, "opened"), (460, "resolved")]


def test_only_the_top_is_told_of(story):
    service = story.add("RayService", "svc", status={"conditions": [condition("Ready")]})
    cluster = story.add("RayCluster", "rc", service, status={"state": "ready"})
    story.wait(10).pod("head", cluster).pending("ErrImagePull"), story.wait(100)
    assert [title.split()[1] for _, title in told(story)] == ["RayService"]


def test_severity_rises_once_it_serves_no_more(story):
    web = Service(story, count=2)
    story.wait(100), web.crash(), story.wait(100)
    web.others[0].pending("CrashLoopBackOff"), web.root.set(**replicas(2, 0)), story.wait(100)
    assert [notice.alert.severities for _, notice in notices(story.events)] == [("warning",), ("warning", "critical")]


@pytest.mark.slow
def test_a_lost_node_is_told_once_to_each_team_through_evictions_and_a_full_cluster(story):
    node, services = on_one_node(story)
    story.wait(100), lose(node, services[:20]), story.wait(2), lose(node, services[20:]), story.wait(298)
    for service in services:
        service.pod.terminate().delete()
        service.pod = service.new_pod(f"{service.root.name}-1", "")
        no_room = condition("PodScheduled", "False", story.now, reason="Unschedulable")
        service.pod.set(status={"phase": "Pending", "conditions": [no_room]})
    story.wait(3000), node.ready()
    for service in services:
        service.recover()
    story.wait(3600)

    found = [notice for _, notice in notices(story.events)]
    assert [notice.step for notice in found] == 3 * ["opened"] + 3 * ["resolved"]
    assert sorted(formatting.of_notice(notice, None).title for notice in found[:3]) == [
        f"Critical: gpu-7 is NotReady: 10 workloads of team {team}" for team in TEAMS
    ]
    assert {notice.alert.overall_title for notice in found[:3]} == {"gpu-7 is NotReady: 30 workloads of 3 teams"}


def test_each_receiver_hears_only_its_share_and_the_node_goes_to_whoever_has_none(story):
    node, services = on_one_node(story)
    story.wait(100), lose(node, services), story.wait(100)
    routes = [{"match": {"label": {"team": team}}, "to": team} for team in TEAMS[:2]]
    routes += [{"match": {"kind": "node"}, "to": "infra"}, {"otherwise": True, "to": "rest"}]
    found = notices(story.events, receivers=dict.fromkeys(("ads", "nlp", "infra", "rest"), CHAT), routes=routes)
    assert sorted((receiver, notice.alert.incident.title) for receiver, notice in found) == [
        ("ads", "gpu-7 is NotReady: 10 workloads of team ads"),
        ("infra", "gpu-7 is NotReady"),
        ("nlp", "gpu-7 is NotReady: 10 workloads of team nlp"),
        ("rest", "gpu-7 is NotReady: 10 workloads of team vision"),
    ]


def test_without_teams_a_chat_gets_one_message_and_alertmanager_one_alert_for_each_namespace(story):
    node, services = on_one_node(story, teams=[None])
    story.wait(100), lose(node, services), story.wait(100)
    assert told(story) == [(160, "Critical: gpu-7 is NotReady: 30 workloads")]
    labels = [notice.alert.labels for _, notice in notices(story.events, **ALERTMANAGER)]
    assert sorted((one["namespace"], one["kind"], one["name"], one["cause"]) for one in labels) == [
        (f"ns{n}", "Node", "gpu-7", "Node/gpu-7") for n in range(5)
    ]


def test_jobs_that_a_node_fails_are_told_together_and_soon(story):
    node = story.node("gpu-7")
    jobs = [story.add("PyTorchJob", f"j{n}", status={"conditions": [condition("Running")]}) for n in range(5)]
    for job in jobs:
        story.pod(f"{job.name}-0", job, "gpu-7").run()
    story.wait(100), node.ready("Unknown"), story.wait(10)
    for job in jobs:
        job.set(status={"conditions": [condition("Failed")]}), story.wait(20)
    node.ready(), story.wait(7200)
    assert told(story) == [(110, "Warning: gpu-7 is NotReady: 5 workloads")]


def test_the_failures_of_one_loss_do_not_hide_the_next(story):
    node = story.node("node-1")
    job, _ = story.training()
    story.wait(100), node.ready("Unknown"), job.set(status={"conditions": [condition("Failed")]}), story.wait(100)
    node.ready(), story.wait(600), lose(node, [Service(story)]), story.wait(100)
    assert steps(story) == [(103, "opened"), (860, "opened")]


def test_what_was_broken_before_the_node_is_its_own_incident_and_what_stays_down_after_it_is_not(story):
    node, (before, after, other) = on_one_node(story, 3, ["ads"])
    story.wait(100), before.crash(), story.wait(400), lose(node, [before, after, other]), story.wait(200)
    node.ready(), other.recover(), before.crash(), after.crash(), story.wait(200)
    after.recover(), story.wait(400)
    found = [formatting.of_notice(notice, None) for _, notice in notices(story.events)]
    assert [message.title for message in found if "ns0/w0" not in message.title] == [
        "Critical: gpu-7 is NotReady: 2 workloads of team ads",
        "Update: gpu-7 was NotReady: 2 workloads of team ads; 1 now has ContainerFailed",
        "Resolved: the loss of gpu-7 no longer affects workloads of team ads",
    ]
    assert found[0].title == "Critical: Deployment ns0/w0 is Degraded, not serving"
    assert found[-2].facts["Cause"].startswith("CrashLoopBackOff")


def broken_fleet(story, start):
    """Twenty broken services and an old failure, as a first list at `start` gives them."""
    services = [Service(story, f"w{n}").crash() for n in range(20)]
    failed_job(story)
    latest = {event["object"]["metadata"]["uid"]: event for event in story.events}
    story.events, story.now = [], start
    story.wait(0)
    story.events += [event | {"time": story.events[0]["time"]} for event in reversed(latest.values())]
    return services


@pytest.mark.parametrize("is_a_later_cluster", [False, True])
def test_what_was_broken_already_is_one_summary_and_what_follows_is_news(story, is_a_later_cluster):
    services = broken_fleet(story, 86400)
    if is_a_later_cluster:
        story.events.insert(0, story.events[0] | {"time": "2026-03-02T09:00:00Z"})
    story.wait(100), services[0].recover(), story.wait(100)
    assert [title for _, title in told(story)] == [
        "Critical: Already broken when statusflow first looked: 21 incidents",
        "Resolved: Deployment ml/w0 has recovered",
    ]
    assert [step for _, step in steps(story, **ALERTMANAGER)] == [*20 * ["opened"], "resolved"]

    for service in services[1:]:
        service.recover()
    story.wait(100)
    found = [notice for _, notice in notices(story.events, **HOOK)]
    assert [notice.step for notice in found if notice.alert.key == found[0].alert.key] == ["summary", "resolved"]


def test_a_message_says_what_broke_where_after_which_change_and_links_to_the_page():
    ((_, notice),) = notices(situation_events("bad-rollout"))
    message = formatting.of_notice(notice, "https://status.example.com/ml/")
    assert message.title == "Warning: Deployment ml/checkout-model is Degraded, still serving"
    assert message.facts["Cause"].startswith("ImagePullBackOff: Back-off pulling image")
    assert message.facts["Where"] == "Pod checkout-model-58fb6d7c9-x5d8r, container server, on Node gpu-a3"
    assert message.facts["Change"].startswith("Degraded 4 s after image registry.example.com/ml/server:1.0 -> ")
    assert message.link == f"https://status.example.com/ml/?incident={notice.alert.incident.id}"


def test_a_share_is_resolved_when_all_that_did_not_fail_are_well(story):
    node, web, (job, _) = story.node("node-1"), Service(story), story.training()
    story.wait(100), lose(node, [web]), job.set(status={"conditions": [condition("Failed")]}), story.wait(200)
    node.ready(), web.recover(), story.wait(7200)
    (_, opened), (_, resolved) = notices(story.events, **HOOK)
    assert (opened.alert.incident.total, resolved.resolution, int(resolved.time - START)) == (2, "recovered", 360)
    assert formatting.of_notice(resolved, None).facts["Failed"] == "PyTorchJob ml/sft"


def test_the_failures_of_a_second_loss_are_told_and_last_in_their_own_right(story):
    node = story.node("gpu-7")
    for name in "ab":
        job = story.add("PyTorchJob", name, status={"conditions": [condition("Running")]})
        pod = story.pod(f"{name}-0", job, "gpu-7").run()
        story.wait(100), node.ready("Unknown"), job.set(status={"conditions": [condition("Failed")]}), story.wait(100)
        pod.terminate().delete(), node.ready(), story.wait(2000)
    story.wait(7200)
    assert steps(story, **HOOK) == [(103, "opened"), (2303, "opened"), (3703, "resolved"), (5903, "resolved")]


def test_a_cause_that_keeps_changing_does_not_put_off_the_rise_to_critical(story):
    web = Service(story, count=2)
    story.wait(100), web.crash(), story.wait(100), web.others[0].pending("CrashLoopBackOff")
    web.count = 1
    for reason in 3 * ("OOMKilled", "Error"):
        web.crash(reason), story.wait(45)
    assert steps(story)[:2] == [(160, "opened"), (260, "updated")]


def test_unknown_is_no_recovery(story):
    widget = story.add("Widget", "w", status={"conditions": [condition("Degraded")]})
    story.wait(100), widget.set(status={"conditions": []}), story.wait(3600)
    assert [notice.resolution for _, notice in notices(story.events, **HOOK)] == [None, "expired"]


def test_a_pager_for_what_is_critical_hears_only_once_it_is_and_then_to_the_end(story):
    web = Service(story, count=2)
    story.wait(100), web.crash(), story.wait(100)
    web.others[0].pending("CrashLoopBackOff"), web.root.set(**replicas(2, 0)), story.wait(100)
    web.others[0].run(), web.recover(), story.wait(3600)
    found = notices(
        story.events, receivers={"pager": CHAT}, routes=[{"match": {"severity": "critical"}, "to": "pager"}]
    )
    heard = [(name, int(notice.time - START), notice.step) for name, notice in found]
    assert heard[0] == (UNROUTED, 160, "opened")
    assert [one[1:] for one in heard if one[0] == "pager"] == [(260, "opened"), (390, "resolved")]


def test_two_short_falls_do_not_add_up_to_a_hold(story):
    web = Service(story, count=2)
    story.wait(100), web.pod.restart(ready=False), web.fall(), story.wait(1)
    for _ in range(2):
        web.pod.pending("ErrImagePull"), story.wait(40), web.pod.terminate().delete()
        web.pod = web.new_pod(f"web-{story.now}", "node-1").pending()
        story.wait(5)
    web.recover(), story.wait(600)
    assert (told(story), steps(story, hold=39)[0]) == ([], (140, "opened"))
