"""The `[mqtt]` and `[[broker]]` tables."""

from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from msgspec import Meta, Struct

Topic = Literal["pose", "event", "alerts", "status"]

_PORTS = {"mqtt": 1883, "mqtts": 8883}
_MAX_TOPIC_LENGTH = 200


class MqttSettings(Struct, frozen=True, forbid_unknown_fields=True):
    pose_rate: Annotated[float, Meta(ge=0, le=1000)] = 5.0  # a second, beside those on a change
    status_seconds: Annotated[float, Meta(ge=1, le=3600)] = 10.0
    late_seconds: Annotated[float, Meta(gt=0, le=86400)] = 2.0
    queue_events: Annotated[int, Meta(ge=1, le=5_000_000)] = 250_000


class BrokerSettings(Struct, frozen=True, forbid_unknown_fields=True):
    url: str
    topics: frozenset[Topic] = frozenset(get_args(Topic))
    prefix: str = "headpose"
    username: str | None = None
    password: str | None = None
    password_file: str | None = None
    ca_file: str | None = None
    cert_file: str | None = None
    key_file: str | None = None
    client_id: Annotated[str, Meta(min_length=1, max_length=128)] | None = None
    keepalive_seconds: Annotated[int, Meta(ge=1, le=3600)] = 15
    protocol: Literal["auto", "5", "3.1.1"] = "auto"
    commands: bool = False
    home_assistant: bool = False
    home_assistant_prefix: str = "homeassistant"

    def __post_init__(self) -> None:
        if not _is_broker_url(self.url):  # the message leaves the URL out: it may hold a password
            raise ValueError(
                "url must be mqtt://HOST[:PORT], or mqtts://HOST[:PORT] for TLS"
                + ("; in a password, write / ? # as %2F %3F %23" if "@" in self.url else "")
            )
        check_topic("prefix", self.prefix)
        check_topic("home_assistant_prefix", self.home_assistant_prefix)
        if not self.tls and (self.ca_file or self.cert_file):
            raise ValueError("ca_file and cert_file need a url that starts with mqtts://")
        if self.key_file and not self.cert_file:
            raise ValueError("key_file needs cert_file")
        url = urlsplit(self.url)
        passwords = sum(map(bool, (self.password, self.password_file, url.password)))
        if passwords > 1:
            raise ValueError("give the password once: in password, password_file or the url")
        if passwords and not (self.username or url.username):
            raise ValueError("a password needs a username")

    def __repr__(self) -> str:
        return f"BrokerSettings({self.name})"

    @property
    def tls(self) -> bool:
        return urlsplit(self.url).scheme == "mqtts"

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.url)
        return parts.port or _PORTS[parts.scheme]

    @property
    def name(self) -> str:
        """The address without any secret, for logs, status and the queue."""
        host = f"[{self.host}]" if ":" in self.host else self.host
        return f"{urlsplit(self.url).scheme}://{host}:{self.port}"


def check_topic(key: str, topic: str) -> None:
    if not (
        topic.isprintable()
        and len(topic) <= _MAX_TOPIC_LENGTH
        and not {"+", "#"} & set(topic)
        and not topic.startswith("$")
        and topic
        and not topic.endswith("/")
    ):
        raise ValueError(
            f"{key} must be 1 to {_MAX_TOPIC_LENGTH} printable characters"
            " without +, #, a leading $ or a trailing /"
        )


def _is_broker_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return (
            parts.scheme in _PORTS
            and bool(parts.hostname and parts.hostname.encode("idna"))
            and " " not in parts.netloc.rpartition("@")[2]
            and parts.port != 0
            and not (parts.path.strip("/") or parts.query or parts.fragment)
        )
    except ValueError:
        return False
