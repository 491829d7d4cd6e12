import fcntl
import gc
import logging
import os
from collections import Counter
from importlib.util import find_spec
from itertools import chain, zip_longest

import hypothesis
import pytest

from statusflow._util import garbage
from statusflow.diagnosis import errors_in_rules
from statusflow.kafka.broker import LocalKafka
from statusflow.kafka.distribution import MissingProgram
from tests.support.cluster.control_plane import ControlPlane
from tests.support.cluster.namespace import Namespace
from tests.support.cluster.relay import Relay
from tests.support.cluster.watcher import Watcher
from tests.support.pipeline import Pipeline
from tests.support.programs import missing

pytest_plugins = ["tests.support.marks"]


def pytest_configure(config):
    garbage.collect_seldom()
    profile = "quick" if config.getoption("quick") else "full"
    hypothesis.settings.load_profile(os.environ.get("HYPOTHESIS_PROFILE", profile))


def pytest_collection_finish():
    """The modules and the thousands of tests stay to the end, so no collection of garbage need walk them."""
    gc.collect()
    gc.freeze()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """For a parallel run, takes in turn a file that needs Kafka or Kubernetes and one that does not.

    The former mostly wait and the latter mostly compute, so the cores are kept busy. No long file is left to run
    alone at the end: those with a time limit of their own come first, and then those with the most tests.
    """
    if hasattr(config, "workerinput"):
        on_servers = Counter(item.path for item in items if {"start_kafka", "plane"} & set(item.fixturenames))
        longest = {item.path for item in items if item.get_closest_marker("timeout")}
        waiting = sorted(on_servers, key=lambda path: (path not in longest, -on_servers[path]))
        computing = [path for path, _ in Counter(item.path for item in items).most_common() if path not in on_servers]
        place = {path: number for number, path in enumerate(chain.from_iterable(zip_longest(waiting, computing)))}
        items.sort(key=lambda item: place[item.path])


@pytest.fixture(scope="session")
def start_kafka(tmp_path_factory):
    """Starts an Apache Kafka that lasts as long as the test run."""
    started = []

    def start(**options):
        try:
            # Tests run in several processes, and two Mavens must not fill one repository at once.
            with open(__file__) as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                started.append(LocalKafka(tmp_path_factory.mktemp("kafka"), **options))
        except MissingProgram as error:
            missing(error)
        return started[-1].start()

    yield start
    for kafka in started:
        kafka.kill()


@pytest.fixture(scope="session")
def kafka(start_kafka):
    return start_kafka(properties={"log.cleaner.backoff.ms": "500"})


@pytest.fixture(scope="session")
def cel():
    if not find_spec("cel_expr_python"):
        missing("cel-expr-python, which is not built for this Python or system")


@pytest.fixture
def pipeline(kafka, tmp_path):
    made = Pipeline(kafka.bootstrap_servers, tmp_path)
    yield made
    made.close()
    made.delete_all_topics()


@pytest.fixture(scope="session")
def plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("kubernetes")).running() as made:
        yield made


@pytest.fixture(autouse=True)
def no_cluster_of_the_developer(monkeypatch, tmp_path_factory):
    # A `tmp_path` for each of thousands of tests is costly, because pytest lists all earlier ones to number the next.
    monkeypatch.setenv("KUBECONFIG", str(tmp_path_factory.getbasetemp() / "absent"))
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    for name in [name for name in os.environ if name.startswith(("OS_", "YUNION_"))]:
        monkeypatch.delenv(name)


@pytest.fixture(autouse=True)
def no_log_level_of_an_earlier_test():
    """A command that runs in this process sets the level, which would hide lines from the `caplog` of later tests."""
    logging.getLogger("statusflow").setLevel(logging.NOTSET)


@pytest.fixture(autouse=True)
def errors_in_rules_are_raised(monkeypatch):
    """The engine would pass over the rule, and a test of a quiet story would not notice."""

    def reraise(rule, error):
        raise error

    monkeypatch.setattr(errors_in_rules, "as_finding", reraise)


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


# Seeded, so that a run can be repeated; with no deadline, because a test is no benchmark.
_steady = {"deadline": None, "database": None, "suppress_health_check": list(hypothesis.HealthCheck)}
hypothesis.settings.register_profile("quick", max_examples=15, derandomize=True, **_steady)
hypothesis.settings.register_profile("full", max_examples=300, derandomize=True, **_steady)
hypothesis.settings.register_profile("long", max_examples=20_000, **_steady)
