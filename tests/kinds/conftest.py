import pytest

from tests.diagnosis.story import Story


@pytest.fixture
def story():
    return Story()
