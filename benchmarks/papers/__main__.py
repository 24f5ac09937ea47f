"""Rerun both papers' experiments, and write the tables and plots of docs/papers.md.

    python -m benchmarks.papers DATA [--output build/papers] [--only GROUP...]

DATA holds pointing04, fairface and london. Each finished experiment is kept in the output folder,
so a second run goes on where the first stopped. Delete the folder after changing the code.
"""

import argparse
import sys
from pathlib import Path

from headpose_edge.errors import InputError

from . import experiments, plots, tables
from .bench import Bench

GROUPS = {
    "variants": (experiments.variants, tables.variants, plots.variants),
    "sweeps": (experiments.sweeps, tables.sweeps, plots.sweeps),
    "lighting": (experiments.lighting, tables.lighting, None),
    "bprl": (experiments.bprl, tables.bprl, plots.bprl),
    "baselines": (experiments.baselines, tables.baselines, plots.baselines),
    "transfer": (experiments.transfer, tables.transfer, None),
    "speed": (experiments.speed, tables.speed, None),
    "refined": (experiments.refined, tables.refined, None),
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path)
    parser.add_argument("--output", type=Path, default=Path("build/papers"))
    parser.add_argument("--only", nargs="+", choices=GROUPS, default=list(GROUPS))
    arguments = parser.parse_args()
    bench = Bench(arguments.data, arguments.output)
    for name in arguments.only:
        run, tabulate, plot = GROUPS[name]
        results = run(bench)
        text = tabulate(results)
        (arguments.output / f"{name}.md").write_text(text, encoding="utf-8")
        print(f"## {name}\n\n{text}", flush=True)
        if plot:
            plot(results).savefig(arguments.output / f"papers-{name}.png", dpi=100)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(str(error))
