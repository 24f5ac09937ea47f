"""Markdown tables of each group's results. The papers' own figures are in brackets."""

from statistics import mean

from . import published
from .conditions import CONDITIONS

VARIANT_NAMES = {
    "ol": "OL",
    "nl": "NL",
    "conventional-mblbp": "conventional MB-LBP",
    "conventional-lbp": "conventional LBP",
}


def variants(results):
    rows = [
        [
            VARIANT_NAMES[variant],
            *(
                _percent(run["clean"], published.VARIANTS.get(variant, {}).get(count))
                for count, run in runs.items()
            ),
            *(
                f"{100 * mean(run[name]['accuracy'] for run in runs.values()):.1f}"
                for name in CONDITIONS
            ),
        ]
        for variant, runs in results.items()
    ]
    counts = [f"{count} classes" for count in results["ol"]]
    shares = results["ol"][5]["shares"]
    used = [
        f"{100 * shares[size]:.1f} ({theirs})" for size, theirs in published.BLOCK_SHARES.items()
    ]
    return "\n".join(
        [
            _table(["Variant", *counts, *(f"Mean, {name}" for name in CONDITIONS)], rows),
            _table(["Block size", *published.BLOCK_SHARES], [["Nodes, OL at 5 classes", *used]]),
        ]
    )


def sweeps(results):
    rows = []
    for name, runs in results.items():
        theirs = published.SWEEPS.get(name, {})
        cells = [
            f"**{name_value(value)}**: {_percent(run, theirs.get(value))}"
            for value, run in runs.items()
        ]
        rows.append([name, "; ".join(cells)])
    return _table(["Parameter", "Accuracy at each value"], rows)


def lighting(results):
    rows = [[name, *map(_percent, runs.values())] for name, runs in results.items()]
    return _table(["OL, 5 classes", *map(str.capitalize, results["default"])], rows)


def bprl(results):
    runs = {**results["classes"], "7 within ±45°, level heads, same people": results["halves"]}
    rows = [[name, _percent(run["pmax 0.5"]), _percent(run["clean"])] for name, run in runs.items()]
    choices = [["none", _percent(results["classes"][7]["trees 30"])]]
    choices += [[name, _percent(run["clean"])] for name, run in results["choices"].items()]
    return "\n".join(
        [
            _table(["Classes", "Pmax 0.5, the paper's", "Pmax 0, our default"], rows),
            _table(["Change", "Accuracy"], choices),
        ]
    )


def baselines(results):
    rows = [
        [
            name,
            _percent(run["clean"], published.BASELINES.get(name)),
            *(_percent(run[condition]) for condition in ("occluded", "relit")),
            _error(run["clean"]),
        ]
        for name, run in results.items()
    ]
    return _table(["Method", "Clean", "Occluded", "Relit", "MAE ± deviation"], rows)


def transfer(results):
    rows = [
        [name, *(f"{_percent(run)}, {run['mae']:.1f}°" for run in runs.values())]
        for name, runs in sorted(results.items(), key=lambda item: item[0][0], reverse=True)
    ]
    return _table(["Trained", *(f"On {name}" for name in next(iter(results.values())))], rows)


def speed(results):
    timed = {name: each for name, each in results.items() if isinstance(each, list)}
    rows = [
        [
            name,
            f"{training:.1f} s",
            f"{training / timed['method A'][0]:.1f}",
            f"{1000 * face:.2f} ms" if face else "",
        ]
        for name, (training, face) in timed.items()
    ]
    heading = f"{results['photos']:,} photos, {results['crops']:,} crops"
    return _table([heading, "Training", "Times method A's", "Classifying a face"], rows)


def refined(results):
    rows = [
        [count, *(_percent(run[name]) for name in CONDITIONS), _error(run["clean"])]
        for count, run in results.items()
    ]
    return _table(["Classes", "Clean", "Occluded", "Relit", "MAE ± deviation"], rows)


def name_value(value):
    if isinstance(value, bool):
        return "on" if value else "off"
    return ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def _percent(summary, theirs=None):
    return f"{100 * summary['accuracy']:.1f}" + (f" ({theirs})" if theirs else "")


def _error(summary):
    return f"{summary['mae']:.1f}° ± {summary['mae_std']:.1f}°"


def _table(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)
