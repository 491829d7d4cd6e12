"""From a container's log to the answer of a command, and from a selected root to what its Pods use."""

import pytest

from tests.collector.kubernetes.evidence.support import PRIVATE, ended, put_pod, traceback
from tests.support.cluster.namespace import pod_spec
from tests.support.programs import statusflow


@pytest.mark.parametrize(
    ("command", "shows_line"), [(["why"], True), (["wait"], True), (["why", "--logs", "signature"], False)]
)
def test_a_terminal_gets_the_line_of_a_log_that_takes_a_moment(namespace, plane, logs, command, shows_line):
    logs.current["train"], logs.delays["train"] = traceback(), 1.5
    put_pod(namespace, "train", ended(), spec={"restartPolicy": "Never"}, phase="Failed")

    flags = "--direct", "--kubeconfig", plane.kubeconfig, "-n", namespace.name
    said = " ".join(statusflow(*command, "pod/train", *flags, check=False).stdout.split())

    assert ("ValueError" in said, PRIVATE in said) == (True, shows_line), said


def test_config_maps_and_endpoint_slices_follow_the_roots_that_a_selector_chooses(watch, namespace):
    for team in ("ours", "theirs"):
        labels, of_service = {"team": team}, {"kubernetes.io/service-name": team}
        namespace.create("configmaps", team)
        namespace.create("pods", team, labels, spec=pod_spec(envFrom=[{"configMapRef": {"name": team}}]))
        service = namespace.create("services", team, labels, spec={"selector": labels, "ports": [{"port": 80}]})
        owner = {"apiVersion": "v1", "kind": "Service", "name": team, "uid": service["metadata"]["uid"]}
        owned = {"ownerReferences": [owner | {"controller": True}]}
        namespace.create("endpointslices", team, of_service, owned, addressType="IPv4", endpoints=[])

    watcher = watch(kinds=None, selector="team=ours").settled()

    for kind in ("ConfigMap", "EndpointSlice"):
        assert {event.metadata.name for event in watcher.of_kind(kind)} == {"ours"}, kind
