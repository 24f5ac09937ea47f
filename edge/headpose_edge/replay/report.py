"""A replay as one page, which holds no picture and loads nothing."""

import base64
import hashlib
from html import escape
from pathlib import Path
from string import Template

import msgspec
from msgspec import structs

from .. import __version__
from ..attention.zones import Zones
from ..service.config.checksum import settings_checksum
from ..service.config.loading import Config
from .player import Outcome
from .timeline import CELL_DEGREES
from .wording import Episode, clock_time, list_episodes, list_figures, span

_FOLDER = Path(__file__).parent
_HEADINGS = {"vehicle": "Alerts", "kiosk": "Visits", None: "Alerts"}
_KIOSK_LEGEND = "Green visits were engaged. Zone, eyes and angles follow one person at a time."
_NOTHING = {
    "vehicle": "No alert was raised.",
    "kiosk": "Nobody came.",
    None: "Without a profile there are no alerts or visits. Add --profile vehicle or kiosk.",
}


def render_report(name: str, outcome: Outcome, config: Config) -> bytes:
    timeline = outcome.timeline
    assert timeline
    zones, episodes = Zones(config).all, list_episodes(outcome.events, config)
    data = {
        "profile": config.profile,
        "series": timeline.as_json(),
        "episodes": [(each.start, each.end, each.name, each.stands_out) for each in episodes],
        "zones": [{"name": zone.name, "yaw": zone.yaw, "pitch": zone.pitch} for zone in zones],
        "cell": CELL_DEGREES,
        "heat": [(*cell, round(seconds, 2)) for cell, seconds in timeline.heat.items()],
    }
    zone_rows = [
        f'<tr><td><i class="swatch" data-zone="{place}"></i>{escape(zone.name)}'
        f"<td>{span(timeline.zone_seconds[zone.name])}"
        for place, zone in enumerate(zones)
    ]
    zone_rows.append(
        f'<tr><td><i class="swatch"></i>no zone<td>{span(timeline.zone_seconds[None])}'
    )
    limits = structs.asdict(getattr(config, config.profile or "events"))
    script = _read("report.js")
    page = Template(_read("report.html")).substitute(
        name=escape(name),
        about=f"Profile {config.profile or 'none'}, settings {settings_checksum(config)[:12]}, "
        f"headpose-forest {__version__}",
        warnings="".join(f'<p class="warning">{escape(text)}</p>' for text in outcome.warnings[:5]),
        figures="".join(
            f"<div><dt>{label}</dt><dd>{value}</dd></div>"
            for label, value in list_figures(outcome.summary)
        ),
        legend=_KIOSK_LEGEND if config.profile == "kiosk" else "",
        heading=_HEADINGS[config.profile],
        episodes=_table(episodes) if episodes else f"<p>{_NOTHING[config.profile]}</p>",
        zones="".join(zone_rows),
        limits="".join(
            f"<tr><td>{key}<td>{value:g}"
            for key, value in limits.items()
            if isinstance(value, float)
        ),
        data=msgspec.json.encode(data, enc_hook=float).decode().replace("<", "\\u003c"),
        style=_read("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return page.encode(errors="replace")  # a file's name may not be UTF-8


def _table(episodes: list[Episode]) -> str:
    rows = (
        f'<tr><td><button data-episode="{place}">{clock_time(each.start)}</button>'
        f"<td>{escape(each.name)}<td>{span(each.end - each.start)}<td>{escape(each.text)}"
        for place, each in enumerate(episodes)
    )
    return f"<table><thead><tr><th>At<th>What<th>Lasted<th>Why<tbody>{''.join(rows)}</table>"


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")
