import pytest

from tests.diagnosis.story import Story
from tests.notify.stand_ins import StandIns


@pytest.fixture
def story():
    return Story()


@pytest.fixture
def services():
    made = StandIns()
    yield made
    made.close()
