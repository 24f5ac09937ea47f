"""The settings that the installer gives Mosquitto."""

from paho.mqtt import publish, subscribe

from support import needs
from support.broker import Mosquitto, Subscriber, wait_until

SETTINGS = (needs.ROOT / "systemd/mosquitto.conf").read_text()
EVENTS = [str(number) for number in range(1200)]
DEBIANS = "max_queued_messages 1000"


def test_a_lasting_subscribers_events_outlive_a_killed_broker(tmp_path):
    with Mosquitto(tmp_path, DEBIANS, SETTINGS) as broker:
        with Subscriber(broker.port, "van/count") as subscriber:
            pass  # it is now away
        messages = [("van/count", event, 1) for event in EVENTS]
        publish.multiple([*messages, ("sent", "all", 1, True)], "127.0.0.1", broker.port)
        subscribe.simple("sent", hostname="127.0.0.1", port=broker.port)  # a save comes between
        broker.process.kill()
        broker.restart()
        subscriber.client.reconnect()
        subscriber.client.loop_start()
        with subscriber:
            wait_until(lambda: len(subscriber.messages) == len(EVENTS), "every event")
        assert [message.payload for message in subscriber.messages] == EVENTS
