import pytest

from support.queues import Device


@pytest.fixture
def device(tmp_path):
    with Device(tmp_path) as device:
        yield device
