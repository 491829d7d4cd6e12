import pytest

from statusflow.kafka.broker import LocalKafka
from statusflow.kafka.distribution import MissingProgram
from tests.support.pipeline import Pipeline
from tests.support.programs import missing


@pytest.fixture(scope="session")
def start_kafka(tmp_path_factory):
    """Starts an Apache Kafka that lasts as long as the test run."""
    started = []

    def start(**options):
        try:
            started.append(LocalKafka(tmp_path_factory.mktemp("kafka"), **options))
        except MissingProgram as error:
            missing(error)
        return started[-1].__enter__()

    yield start
    for kafka in started:
        kafka.kill()


@pytest.fixture(scope="session")
def kafka(start_kafka):
    return start_kafka(properties={"log.cleaner.backoff.ms": "500"})


@pytest.fixture
def pipeline(kafka, tmp_path):
    made = Pipeline(kafka.bootstrap_servers, tmp_path)
    yield made
    made.close()
