"""Plots of each group's results. Error bars are 95% binomial intervals, as in the papers."""

import numpy as np
from matplotlib.figure import Figure

from . import published
from .conditions import CONDITIONS
from .tables import VARIANT_NAMES, name_value

_THEIRS = {"linestyle": ":", "marker": "x"}
_THEIR_LABEL = "published, on Multi-PIE"


def variants(results):
    figure, panels = _panels(len(CONDITIONS))
    for panel, condition in zip(panels, CONDITIONS, strict=True):
        for index, (variant, runs) in enumerate(results.items()):
            summaries = {count: run[condition] for count, run in runs.items()}
            _draw(panel, summaries, color=f"C{index}", label=VARIANT_NAMES[variant])
            if condition == "clean" and (theirs := published.VARIANTS.get(variant)):
                panel.plot(list(theirs), list(theirs.values()), color=f"C{index}", **_THEIRS)
        panel.set(title=condition, xlabel="classes", xticks=list(runs))
    panels[-1].plot([], color="grey", label=_THEIR_LABEL, **_THEIRS)
    panels[-1].legend(loc="lower left", fontsize=9)
    return figure


def sweeps(results):
    figure, panels = _panels(len(published.SWEEPS))
    for panel, (name, theirs) in zip(panels, published.SWEEPS.items(), strict=True):
        _draw(panel, {name_value(value): run for value, run in results[name].items()}, label="ours")
        names = [name_value(value) for value in theirs]
        panel.plot(names, list(theirs.values()), color="grey", label=_THEIR_LABEL, **_THEIRS)
        panel.set(xlabel=name)
        panel.tick_params(axis="x", labelsize=8)
    panels[0].legend(loc="lower left", fontsize=9)
    return figure


def bprl(results):
    figure, (by_pmax, by_trees) = _panels(2)
    for name, run in results["classes"].items():
        for panel, prefix, default in ((by_pmax, "pmax ", 0), (by_trees, "trees ", 100)):
            own = {float(key.removeprefix(prefix)): run[key] for key in run if prefix in key}
            _draw(panel, dict(sorted((own | {default: run["clean"]}).items())), label=name)
    by_pmax.set(xlabel="Pmax, with 100 trees")
    by_trees.set(xlabel="trees, with Pmax 0", xscale="log")
    figure.legend(*by_trees.get_legend_handles_labels(), title="classes", loc="outside right upper")
    return figure


def baselines(results):
    figure = Figure((11, 4), layout="constrained")
    axes = figure.subplots()
    places = np.arange(len(results))
    for index, condition in enumerate(CONDITIONS):
        heights, bars = _with_intervals(run[condition] for run in results.values())
        axes.bar(places + (index - 1) * 0.27, heights, 0.27, yerr=bars, label=condition)
    theirs = [published.BASELINES.get(name, np.nan) for name in results]
    axes.plot(places, theirs, "kx", label=_THEIR_LABEL)
    axes.set_xticks(places, list(results), rotation=25, ha="right")
    axes.set(ylabel="accuracy (%)", ylim=(0, 100))
    figure.legend(loc="outside upper center", ncols=4)
    return figure


def _panels(count):
    figure = Figure((11, 3.6), layout="constrained")
    panels = figure.subplots(1, count, sharey=True)
    panels[0].set_ylabel("accuracy (%)")
    for panel in panels:
        panel.grid(alpha=0.3)
    return figure, panels


def _draw(panel, summaries, **style):
    heights, bars = _with_intervals(summaries.values())
    panel.errorbar(list(summaries), heights, bars, marker="o", markersize=4, capsize=2, **style)


def _with_intervals(summaries):
    figures = 100 * np.array([[each["accuracy"], *each["interval"]] for each in summaries]).T
    return figures[0], abs(figures[1:] - figures[0])
