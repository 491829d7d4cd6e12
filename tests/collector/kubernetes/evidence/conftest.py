from contextlib import closing

import pytest

from tests.support.cluster.container_logs import ContainerLogs


@pytest.fixture
def logs(plane):
    with closing(ContainerLogs(plane)) as made:
        yield made
