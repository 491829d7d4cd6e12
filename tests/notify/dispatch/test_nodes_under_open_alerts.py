"""A Node is lost while an alert about its incident's workloads is open already. It is told, and only once."""

import pytest

from tests.notify.support import Service, lose


def flap(world, service, times):
    for _ in range(times):
        service.fail_to_start(), world.run(20), service.recover(), world.run(20)


def node_in(story, zone, name):
    return story.node(name).set(labels={"topology.kubernetes.io/zone": zone, "cloud.google.com/gke-nodepool": "p"})


def move(world, service):
    service.pod.delete()
    service.pod = service.new_pod("moved", "node-2")
    service.recover(), world.run(5)


def test_a_lost_node_is_told_although_its_only_workload_had_an_alert_already(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), flap(world, web, 6)
    (flapping,) = world.woken_by

    lose(node, [web]), world.run(20), move(world, web), flap(world, web, 6)

    assert world.woken_by == [flapping, "Warning: Node node-1 is Degraded"]


def test_a_workload_that_goes_on_flapping_is_no_longer_blamed_on_its_node(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), flap(world, web, 2)
    lose(node, [web]), world.run(100), node.ready(), move(world, web)
    assert world.woken_by == ["Critical: node-1 is NotReady: 1 workload"]

    flap(world, web, 3), web.fail_to_start(), world.run(100), web.recover(), world.run(3600)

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
    world.run(10), flap(world, web, 6)

    lose(node, [web]), world.run(900)

    assert world.titles == ["Warning: Deployment ml/web is flapping", "Update: Deployment ml/web is flapping"]
    assert world.heard[-1].alert.incident.roots[0].causes[0].subject.name == "node-1"


def test_the_first_loss_of_a_node_does_not_count_for_its_second(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), flap(world, web, 2)
    lose(node, [web]), world.run(100), node.ready(), web.recover(), world.run(20), flap(world, web, 30)

    lose(node, [web]), world.run(20), move(world, web), flap(world, web, 6)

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
