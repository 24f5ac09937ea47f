"""The `headpose-train` command. Each subcommand is a module of `commands`."""

import argparse
import io
import logging
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from headpose_edge.errors import InputError

from .commands.arguments import add_evaluate_arguments, add_train_arguments, join_negative_lists

_TRAIN_EXTRA = {"jinja2", "matplotlib", "scipy", "sklearn", "threadpoolctl"}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # not every terminal has ° and ≤
    arguments = _make_parser().parse_args(
        join_negative_lists(sys.argv[1:] if argv is None else argv)
    )
    log = logging.getLogger(__package__)
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        import_module(f".commands.{arguments.command}", __package__).run(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error))
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] not in _TRAIN_EXTRA:
            raise
        return _fail(
            f"{arguments.command} needs the train extra ({error.name} is missing): "
            "run pip install '.[train]' in a checkout of headpose-forest"
        )
    except MemoryError:
        return _fail("out of memory; use fewer photos or --samples")
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    return 0


def _make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="headpose-train", description="Train, evaluate and inspect head-pose models."
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=f"{summary.capitalize()}.")

    add_train_arguments(add_command("train", "learn a model from labelled photos"))
    add_evaluate_arguments(add_command("evaluate", "score a model, or a method in folds by person"))
    inspect = add_command("inspect", "show a model's stages, sizes and provenance")
    inspect.add_argument("model", help="a model file, or a bundled one: default or mblbp")
    inspect.add_argument("--json", action="store_true", help="print JSON")
    return parser


def _fail(message: str) -> int:
    print(f"headpose-train: {message}", file=sys.stderr)
    return 1
