from contextlib import ExitStack

import pytest

from headpose_edge.mqtt.brokers import BrokerPublisher
from headpose_edge.service.config.loading import load_config
from headpose_edge.system.clock import Clock
from support.broker import Mosquitto, Subscriber


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def subscriber(broker):
    with Subscriber(broker.port) as subscriber:
        yield subscriber


@pytest.fixture
def start(tmp_path, stack):
    """Starts a publisher named "van" with these lines of config."""

    def start(*lines, wait=True):
        path = tmp_path / "config.toml"
        path.write_text("\n".join(['device = "van"', 'profile = "vehicle"', *lines]))
        publisher = BrokerPublisher(load_config(path), tmp_path, Clock())
        publisher.start(wait)
        stack.callback(publisher.close, hurry=True)
        return publisher

    return start
