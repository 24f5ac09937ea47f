"""A replay's result in words, for the terminal and the report alike."""

from collections.abc import Sequence
from typing import NamedTuple

from ..attention.events import explain
from ..attention.settings import AttentionSettings
from ..mqtt.events import Payload


class Episode(NamedTuple):
    """An alert or a visit."""

    start: float
    end: float
    name: str
    text: str
    stands_out: bool  # any alert, or an engaged visit


def clock_time(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{tenths / 10:04.1f}"


def span(seconds: float) -> str:
    if seconds < 100:
        return f"{seconds:.1f} s"
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes} min {rest} s" if minutes < 60 else f"{minutes // 60} h {minutes % 60} min"


def list_figures(summary: Payload) -> list[tuple[str, str]]:
    figures = [("Length", span(summary["duration"]))]
    if "driven_seconds" in summary:
        figures += [
            ("Driven", span(summary["driven_seconds"])),
            ("Monitored", span(summary["monitored_seconds"])),
            ("Off the road", span(summary["off_road_seconds"])),
            ("Alerts", f"{sum(summary['alerts'].values()):,}"),
        ]
    if "visits" in summary:
        figures += [
            ("Visits", f"{summary['visits']:,}"),
            ("Engaged visits", f"{summary['engaged_visits']:,}"),
            ("Attention", span(summary["attention_seconds"])),
        ]
    return figures


def list_episodes(events: Sequence[Payload], settings: AttentionSettings) -> list[Episode]:
    episodes, open_alerts = [], {}
    visits: dict[str, str] = {}
    for event in events:
        if event["type"] == "alert_started":
            open_alerts[event["alert"]] = event
        elif event["type"] == "alert_ended":
            started = open_alerts.pop(event["alert"])
            text = explain(started, settings)
            if started.get("speed_kmh") is not None:
                text += f" The speed was {started['speed_kmh']:.0f} km/h."
            episodes.append(
                Episode(started["seconds"], event["seconds"], event["alert"], text, True)
            )
        elif event["type"] == "visit_started":
            visits[event["visit"]] = f"visit {len(visits) + 1}"
        elif event["type"] == "visit_ended":
            looks = "once" if event["looks"] == 1 else f"{event['looks']} times"
            text = "Never looked at the screen for long enough."
            if event["engaged"]:
                text = f"Engaged: looked {looks}, for {span(event['attention_seconds'])}."
            start, name = event["seconds"] - event["duration"], visits[event["visit"]]
            episodes.append(Episode(max(start, 0), event["seconds"], name, text, event["engaged"]))
    return sorted(episodes, key=lambda episode: episode.start)
