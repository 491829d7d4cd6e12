"""A Node is lost under a workload that has an alert already."""

from tests.notify.support import Service, lose


def flap(world, service, times):
    for _ in range(times):
        service.fail_to_start(), world.run(20), service.recover(), world.run(20)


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


def test_a_workload_whose_update_names_the_node_spares_the_node_an_alert(story, world):
    node, web = story.node("node-1"), Service(story)
    world.run(10), web.fail_to_start("CreateContainerError"), world.run(40)
    node.ready("Unknown"), web.pod.ready(False)
    late = story.events[story.taken :]
    del story.events[story.taken :]
    world.run(30), story.events.extend(late), world.run(300)

    assert world.titles == [
        "Critical: Deployment ml/web is Degraded, not serving",
        "Update: Deployment ml/web is Degraded, not serving",
    ]
    assert world.heard[-1].alert.incident.roots[0].causes[0].subject.name == "node-1"
