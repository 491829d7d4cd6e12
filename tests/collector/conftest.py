import pytest

from tests.collector.control_plane import ControlPlane
from tests.collector.namespace import Namespace
from tests.collector.relay import Relay
from tests.collector.watcher import Watcher


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")).running() as made:
        yield made


@pytest.fixture(autouse=True)
def no_cluster_of_the_developer(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)


@pytest.fixture
def namespace(plane):
    return Namespace(plane)


@pytest.fixture
def relay(plane, tmp_path):
    made = Relay(plane)
    made.kubeconfig = plane.write_kubeconfig(tmp_path / "relay.kubeconfig", local=made.url)
    yield made
    made.close()


@pytest.fixture
def watch(namespace, relay):
    """Starts a watcher: by default of the test's CronJobs, through the relay, and quick to try again."""
    started = []

    def start(**options):
        defaults = {"kubeconfig": relay.kubeconfig, "namespaces": [namespace.name], "kinds": ["CronJob"]}
        started.append(Watcher(**defaults | options))
        return started[-1]

    yield start
    for watcher in started:
        watcher.stop()
