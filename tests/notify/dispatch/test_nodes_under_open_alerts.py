"""A Node is lost while an alert about its incident's workloads is open already. It is told, and only once."""

import pytest

from statusflow.notify import formatting
from tests.diagnosis.story import condition
from tests.notify.support import Service, lose


def flap(world, *services, times):
    for _ in range(times):
        [service.fail_to_start() for service in services], world.run(20)
        [service.recover() for service in services], world.run(20)


def node_in(story, zone, name):
    return story.node(name).set(labels={"topology.kubernetes.io/zone": zone, "cloud.google.com/gke-nodepool": "p"})


def move(world, service):
    service.pod.delete()
    service.pod = service.new_pod(f"{service.name}-moved", "node-2")
    service.recover(), world.run(5)


def only_open_alert(world):
    (tracked,) = (one for one in world.state.notifications.alerts.values() if one.is_open)
    return tracked.alert


def test_a_lost_node_is_told_although_its_only_workload_had_an_alert_already(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), flap(world, web, times=6)
    (flapping,) = world.woken_by

    lose(node, [web]), world.run(20), move(world, web), flap(world, web, times=6)

    assert world.woken_by == [flapping, "Warning: Node node-1 is Degraded"]


def test_a_workload_that_goes_on_flapping_is_no_longer_blamed_on_its_node(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), flap(world, web, times=2)
    lose(node, [web]), world.run(100), node.ready(), move(world, web)
    assert world.woken_by == ["Critical: node-1 is NotReady: 1 workload"]

    flap(world, web, times=3), web.fail_to_start(), world.run(100), web.recover(), world.run(3600)

    assert world.titles[1:] == [
        "Update: Deployment ml/web is flapping",
        "Resolved: Deployment ml/web has recovered",
    ]


@pytest.mark.parametrize("restarts", [False, True])
def test_a_workload_whose_update_names_the_node_spares_the_node_an_alert(story, world, restarts):
    node, web = story.node("node-1"), Service(story)
    world.run(10), web.fail_to_start("CreateContainerError"), world.run(40)
    node.ready("Unknown"), web.pod.ready(False)
    late = story.events[story.taken :]
    del story.events[story.taken :]
    world.run(30), story.events.extend(late), world.run(30)
    if restarts:
        world.restart()
    world.run(300)

    assert world.titles == [
        "Critical: Deployment ml/web is Degraded, not serving",
        "Update: Deployment ml/web is Degraded, not serving",
    ]
    assert world.heard[-1].alert.incident.roots[0].causes[0].subject.name == "node-1"


def test_so_does_a_flapping_one_that_stays_on_the_node(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), flap(world, web, times=6)

    lose(node, [web]), world.run(900)

    assert world.titles == ["Warning: Deployment ml/web is flapping", "Update: Deployment ml/web is flapping"]
    assert world.heard[-1].alert.incident.roots[0].causes[0].subject.name == "node-1"


def test_the_first_loss_of_a_node_does_not_count_for_its_second(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), flap(world, web, times=2)
    lose(node, [web]), world.run(100), node.ready(), web.recover(), world.run(20), flap(world, web, times=30)

    lose(node, [web]), world.run(20), move(world, web), flap(world, web, times=6)

    assert world.woken_by == ["Critical: node-1 is NotReady: 1 workload", "Warning: Node node-1 is Degraded"]


def test_a_zone_is_told_although_the_alert_of_its_first_node_is_about_to_end(story, world):
    first, *others = (node_in(story, "a", f"n{number}") for number in range(3))
    web = Service(story, node="n0")
    world.run(10), lose(first, [web]), world.run(100), move(world, web)

    [lose(node, []) for node in others], world.run(900)

    assert world.woken_by == ["Critical: n0 is NotReady: 1 workload", "Warning: 3 Nodes of zone a are NotReady"]


def test_a_zone_that_grows_into_a_pool_pages_once(story, world):
    nodes = [node_in(story, zone, f"n{number}") for number, zone in enumerate("aaabbb")]
    services = [Service(story, f"w{number}", node=f"n{number}") for number in range(6)]
    world.run(10)

    for node, service, pause in zip(nodes, services, (0, 0, 100, 30, 30, 400), strict=True):
        lose(node, [service]), world.run(pause)

    assert world.titles == [
        "Critical: 3 Nodes of zone a are NotReady: 3 workloads",
        "Update: 6 Nodes of pool p are NotReady: 6 workloads",
    ]


@pytest.mark.parametrize("seconds_later", [5, 55, 70])
def test_a_node_that_is_lost_after_its_zone_has_recovered_is_told(story, world, seconds_later):
    *first, last = (node_in(story, "a", f"n{number}") for number in range(4))
    services = [Service(story, f"w{number}", node=f"n{number}") for number in range(3)]
    world.run(10), [lose(node, [service]) for node, service in zip(first, services, strict=True)], world.run(100)
    [node.ready() for node in first], [service.recover() for service in services], world.run(seconds_later)

    lose(last, []), world.run(900)

    assert world.titles == [
        "Critical: 3 Nodes of zone a are NotReady: 3 workloads",
        "Resolved: Zone a no longer affects workloads",
        "Warning: 1 Node of zone a is NotReady",
    ]


@pytest.mark.parametrize("seconds_before", [1, 30, 300])
def test_so_is_one_that_is_lost_while_the_zones_workloads_are_still_starting(story, world, seconds_before):
    *first, last = (node_in(story, "a", f"n{number}") for number in range(4))
    services = [Service(story, f"w{number}", node=f"n{number}") for number in range(3)]
    world.run(10), [lose(node, [service]) for node, service in zip(first, services, strict=True)], world.run(100)
    [node.ready() for node in first], world.run(10)

    lose(last, []), world.run(seconds_before), [service.recover() for service in services], world.run(900)

    assert world.woken_by == [
        "Critical: 3 Nodes of zone a are NotReady: 3 workloads",
        "Warning: 1 Node of zone a is NotReady",
    ]
    assert "n3" in "".join(formatting.of_alert(only_open_alert(world), None).lines())


def test_its_return_is_no_all_clear_for_the_zones_workloads(story, world):
    *first, last = (node_in(story, "a", f"n{number}") for number in range(4))
    services = [Service(story, f"w{number}", node=f"n{number}") for number in range(3)]
    world.run(10), [lose(node, [service]) for node, service in zip(first, services, strict=True)], world.run(100)
    [node.ready() for node in first], world.run(10)

    lose(last, []), world.run(100), last.ready(), world.run(900)

    assert world.titles[1:] == ["Warning: 1 Node of zone a is NotReady", "Resolved: Node n3 has recovered"]
    assert world.heard[1].alert.overall_title == "4 Nodes of zone a became NotReady: 3 workloads"


@pytest.mark.parametrize(("end", "words"), [("ready", "have recovered"), ("delete", "were deleted")])
def test_the_end_of_an_alert_of_nodes_alone_names_them(story, world, end, words):
    nodes = [node_in(story, "a", f"n{number}") for number in range(3)]
    world.run(10), [lose(node, []) for node in nodes], world.run(100)

    [getattr(node, end)() for node in nodes], world.run(900)

    assert world.titles == ["Warning: 3 Nodes of zone a are NotReady", f"Resolved: Node n0 and 2 more {words}"]


def test_it_is_not_told_apart_if_it_takes_a_workload_down(story, world):
    nodes = [node_in(story, "a", f"n{number}") for number in range(4)]
    services = [Service(story, f"w{number}", node=f"n{number}") for number in range(4)]
    world.run(10), [lose(nodes[number], [services[number]]) for number in range(3)], world.run(100)
    [node.ready() for node in nodes[:3]], [service.recover() for service in services[:3]], world.run(20)

    lose(nodes[3], []), world.run(10), lose(nodes[3], services[3:]), world.run(900)

    assert world.titles == ["Critical: 3 Nodes of zone a are NotReady: 3 workloads"]


def test_nor_while_the_alert_of_the_zones_failed_jobs_is_open(story, world):
    nodes = [node_in(story, "a", f"n{number}") for number in range(4)]
    jobs = [story.add("Job", name, status={"active": 1}) for name in ("train", "score", "export")]
    pods = [story.pod(f"pod-{number}", job, f"n{number}").run() for number, job in enumerate(jobs)]
    world.run(10), [node.ready("Unknown") for node in nodes[:3]], [pod.ready(False) for pod in pods], world.run(10)
    [job.set(status={"active": 0, "conditions": [condition("Failed", seconds=story.now)]}) for job in jobs]
    world.run(100)

    lose(nodes[3], []), world.run(900)

    assert world.woken_by == ["Warning: 3 Nodes of zone a are NotReady: 3 workloads"]


def flapping_after_a_lost_node(story, world):
    node, services = story.node("node-1"), [Service(story, "api"), Service(story, "web")]
    world.run(10), flap(world, *services, times=2)
    lose(node, services), world.run(100), node.ready(), [move(world, service) for service in services]
    flap(world, *services, times=3)
    return services


def test_several_workloads_that_go_on_flapping_are_no_longer_blamed_on_their_node(story, world):
    services = flapping_after_a_lost_node(story, world)
    assert (only_open_alert(world).incident.title, only_open_alert(world).incident.node) == (
        "2 workloads are flapping",
        None,
    )

    [service.fail_to_start() for service in services], world.run(100)
    [service.recover() for service in services], world.run(3600)
    assert world.titles == [
        "Critical: node-1 is NotReady: 2 workloads",
        "Update: 2 workloads are flapping",
        "Resolved: Deployment ml/api and 1 more are no longer flapping",
    ]
    api, web = formatting.of_notice(world.heard[1], None).workloads
    assert "ml/api" in api
    assert "ml/web" in web


def test_the_last_of_them_in_trouble_is_named(story, world):
    api, _ = flapping_after_a_lost_node(story, world)

    flap(world, api, times=40)
    assert only_open_alert(world).incident.title == "Deployment ml/api is flapping"

    api.fail_to_start(), world.run(3600)
    assert only_open_alert(world).incident.title == "Deployment ml/api is Degraded, not serving"


@pytest.mark.parametrize("reason", ["ErrImagePull", "CreateContainerError"])
def test_one_of_them_that_calms_down_and_then_breaks_pages_again(story, world, reason):
    api, web = flapping_after_a_lost_node(story, world)
    flap(world, api, times=40)

    web.fail_to_start(reason), flap(world, api, times=5)

    assert world.woken_by[1:] == ["Critical: Deployment ml/web is Degraded, not serving"]


def test_workloads_that_flap_with_their_node_stay_one_alert(story, world):
    node, services = story.node("node-1"), [Service(story, "api"), Service(story, "web")]
    world.run(10), flap(world, *services, times=2)

    for _ in range(5):
        lose(node, services), world.run(80), node.ready(), [service.recover() for service in services], world.run(20)
    world.run(3600)

    assert world.titles == [
        "Critical: node-1 is NotReady: 2 workloads",
        "Resolved: the loss of node-1 no longer affects workloads",
    ]
