"""A summary as lines and tables for people, in the terminal and in the report alike."""

from typing import Any, NamedTuple


class Table(NamedTuple):
    heading: list[str]
    rows: list[list[str]]


def list_figures(summary: dict[str, Any]) -> list[tuple[str, str]]:
    people = f"{summary['people']:,} {'person' if summary['people'] == 1 else 'people'}"
    lines = [
        ("photos", f"{summary['photos']:,}, showing {people}; {summary['left_out']:,} left out"),
        ("answered", f"{summary['answered']:.1%}"),
    ]
    for angle, figures in (("yaw", summary), ("pitch", summary.get("pitch", {}))):
        if "accuracy" in figures:
            intervals = "95% interval {:.1%} to {:.1%}".format(*figures["interval"])
            if by_person := figures["interval_by_person"]:
                intervals += "; by person {:.1%} to {:.1%}".format(*by_person)
            lines += [
                (f"{angle} classes", ", ".join(f"{centre:g}°" for centre in figures["classes"])),
                (f"{angle} accuracy", f"{figures['accuracy']:.1%} ({intervals})"),
                (f"{angle} class error", f"{figures['class_error']:.1%}"),
                (f"{angle} worst class", _describe_class(figures["worst_class"])),
            ]
        if figures.get("mae") is not None:
            error = f"{figures['mae']:.2f}° (standard deviation {figures['mae_std']:.2f}°)"
            lines.append((f"{angle} MAE", error))
    if eyes := summary.get("eyes"):
        lines += [
            ("shut eyes caught", _share_of(eyes["shut_caught"], eyes["shut"])),
            ("open eyes miscalled", _share_of(eyes["open_miscalled"], eyes["open"])),
            ("eyes not read", _percent(eyes["not_read"])),
        ]
        if eyes["hidden"]:
            lines.append(
                ("hidden eyes not read", _share_of(eyes["hidden_not_read"], eyes["hidden"]))
            )
    return lines


def list_tables(summary: dict[str, Any]) -> list[Table]:
    """One table for the bands of yaw, and one for each kind of group."""
    bands = {_name_band(*band["yaw"]): band for band in summary["by_yaw"]}
    tables = []
    for kind, parts in {"yaw, either way": bands, **summary["by_group"]}.items():
        cells = {name: _cells(part, summary) for name, part in parts.items()}
        heading = [kind, *next(iter(cells.values()))]
        tables.append(Table(heading, [[name, *row.values()] for name, row in cells.items()]))
    return tables


def _name_band(low: int, high: int) -> str:
    return f"{low}° to {high}°" if high <= 90 else f"{low}° and over"


def _cells(part: dict[str, Any], summary: dict[str, Any]) -> dict[str, str]:
    cells = {
        "photos": f"{part['photos']:,}",
        "answered": _percent(part["answered"]),
        "yaw MAE": _degrees(part["mae"]),
    }
    if "pitch" in summary:
        cells["pitch MAE"] = _degrees(part["pitch_mae"])
    if eyes := part.get("eyes"):
        cells["shut caught"] = _share_of(eyes["shut_caught"], eyes["shut"])
        cells["open miscalled"] = _share_of(eyes["open_miscalled"], eyes["open"])
        cells["not read"] = _percent(eyes["not_read"])
    return cells


def _describe_class(worst: dict[str, Any]) -> str:
    if worst["accuracy"] == 1:
        return "none: every photo is right"
    taken_for = worst["taken_for"]
    mistake = "get no answer" if taken_for is None else f"are read as {taken_for:g}°"
    right = _share_of(worst["accuracy"], worst["photos"])
    return f"{worst['class']:g}°, with {right} right; the others most often {mistake}"


def _percent(share: float | None) -> str:
    return "–" if share is None else f"{share:.1%}"


def _share_of(share: float | None, count: int) -> str:
    return f"{share:.1%} of {count:,}" if count else "–"


def _degrees(error: float | None) -> str:
    return "–" if error is None else f"{error:.2f}°"
