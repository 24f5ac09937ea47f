from contextlib import ExitStack

import pytest

from headpose_edge.mqtt import brokers
from headpose_edge.mqtt.transport import connector
from headpose_edge.mqtt.transport.identity import identify
from headpose_edge.service.config.loading import load_config
from headpose_edge.system.clock import Clock
from support.broker import PATIENCE, Mosquitto, Subscriber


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
def start(tmp_path, stack, monkeypatch):
    """Starts a publisher named "van" with these lines of config."""
    monkeypatch.setenv("RUNTIME_DIRECTORY", str(tmp_path))
    # On a loaded machine a handshake and a goodbye can take longer than a real service waits.
    monkeypatch.setattr(brokers, "FIRST_CONNECTION_SECONDS", PATIENCE)
    monkeypatch.setattr(connector, "OFFER_SECONDS", 5)

    def start(*lines, wait=True):
        path = tmp_path / "config.toml"
        path.write_text("\n".join(['device = "van"', 'profile = "vehicle"', *lines]))
        identity = identify("van", tmp_path, is_recording=False, named=True)
        publisher = brokers.BrokerPublisher(load_config(path), identity, tmp_path, Clock())
        publisher.start(wait)
        stack.callback(publisher.close, hurry=True)
        return publisher

    return start
