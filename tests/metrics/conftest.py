import pytest

from tests.metrics.prometheus import Prometheus


@pytest.fixture
def prometheus(tmp_path):
    started = Prometheus(tmp_path)
    yield started
    started.process.kill()
