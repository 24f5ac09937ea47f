"""The report's figures."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from .usage import Usage

_SIZE = (5.2, 4.2)
_BLUE = "#2563a8"


def plot_confusion(
    confusion: Sequence[Sequence[int]], centres: Sequence[float], shares: bool
) -> Figure:
    counts = np.array(confusion)
    names = [f"{centre:g}°" for centre in centres]
    columns = [*names, "none"] if counts[:, -1].any() else names
    counts = counts[:, : len(columns)]
    row_shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure = Figure(_SIZE, layout="constrained")
    axes = figure.subplots()
    axes.imshow(row_shares, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for row, column in zip(*np.nonzero(counts), strict=True):
        share = row_shares[row, column]
        text = f"{100 * share:.1f}" if shares else f"{counts[row, column]:,}"
        colour = "white" if share > 0.55 else "black"
        axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
    axes.set_xticks(range(len(columns)), columns, fontsize=9)
    axes.set_yticks(range(len(names)), names, fontsize=9)
    axes.set(xlabel="predicted", ylabel="labelled")
    return figure


def plot_cumulative_errors(errors: dict[str, np.ndarray]) -> Figure:
    """A NaN error is a photo with no answer, which no limit reaches."""
    figure = Figure(_SIZE, layout="constrained")
    axes = figure.subplots()
    every = np.nan_to_num(np.concatenate(list(errors.values())))
    limits = np.linspace(0, max(1.1 * np.percentile(every, 99), 10), 400)
    for angle, own in errors.items():
        within = np.searchsorted(np.sort(own), limits, side="right") / len(own)
        axes.plot(limits, within, label=angle, drawstyle="steps-post")
    axes.set(xlabel="error at most (°)", ylabel="photos", xlim=(0, limits[-1]), ylim=(0, 1.02))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    return figure


def plot_shares(usage: Usage) -> Figure:
    figure = Figure(_SIZE, layout="constrained")
    axes = figure.subplots()
    shares = list(usage.shares.values())
    bars = axes.bar(range(len(shares)), shares, tick_label=list(usage.shares), color=_BLUE)
    axes.bar_label(bars, [f"{share:.1%}" for share in shares])
    axes.set(xlabel=usage.feature, ylabel="tests")
    axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_regions(usage: Usage, mean_face: np.ndarray | None) -> Figure:
    figure = Figure(_SIZE, layout="constrained")
    panels = figure.subplots(1, 1 if mean_face is None else 2, squeeze=False)[0]
    heat = usage.heat / max(usage.heat.mean(), 1e-9)
    layer = panels[-1].imshow(heat, cmap="inferno", vmin=0)
    if mean_face is not None:
        panels[0].imshow(mean_face, cmap="gray")
        panels[0].set_title("the mean frontal face", fontsize=10)
        panels[1].set_title("where the tests read", fontsize=10)
    for panel in panels:
        panel.set_axis_off()
    figure.colorbar(layer, ax=panels, location="bottom", label="tests, relative to the mean")
    return figure
