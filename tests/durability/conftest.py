import pytest

from tests.durability.stalling import Stall


@pytest.fixture
def stall(tmp_path):
    return Stall(tmp_path)
