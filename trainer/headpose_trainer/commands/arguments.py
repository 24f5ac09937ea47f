"""The flags of `train` and `evaluate`. Nothing heavy is imported, so `--help` is quick."""

import os
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from headpose_edge.errors import InputError

from ..papers.options import MAX_CLASSES, METHODS, VARIANTS, Options

_DATASET = "a CSV manifest, or a folder in a known layout"
_ANGLE_LISTS = ("--angles", "--classes", "--pitch-classes")
_OPTION_NAMES = {field.name for options in METHODS.values() for field in fields(options)}


def add_train_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("datasets", nargs="+", type=Path, metavar="DATASET", help=_DATASET)
    add("--method", required=True, choices=METHODS)
    add("-o", "--output", required=True, type=Path, metavar="M", help="the model file to write")
    add("--init", metavar="M", help="refined: adapt this model (a file, or default)")
    add(
        "--backgrounds",
        type=Path,
        metavar="DIR",
        help="refined: pictures without faces; "
        "without --init, the detector and the aligner are learned too",
    )
    add(
        "--credit",
        action="append",
        type=_text,
        default=[],
        metavar="TEXT",
        help="record a data credit",
    )
    _add_shared_arguments(parser)


def add_evaluate_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET", help=_DATASET)
    subject = parser.add_mutually_exclusive_group(required=True).add_argument
    subject("--model", metavar="M", help="run this whole model (a file, default or mblbp)")
    subject("--method", choices=METHODS, help="train and test this method in folds by person")
    add("--folds", type=_within(int, 2, 1000), metavar="N", help="with --method (default: 5)")
    add(
        "--split",
        choices=("test", "train", "all"),
        help="with --model: which rows (default: test, if there are any, else all)",
    )
    add("--json", action="store_true", help="print JSON")
    add("--report", type=Path, metavar="FILE.html", help="write a page with plots and worst photos")
    _add_shared_arguments(parser)


def read_options(arguments: Namespace) -> Options:
    """The method's options. A flag that the method would ignore is an error."""
    options = METHODS[arguments.method]
    own = {field.name for field in fields(options)}
    refuse_flags(arguments, _OPTION_NAMES - own, f"--method {arguments.method}")
    if arguments.augment is False:
        refuse_flags(arguments, {"samples", "jitter", "shade"}, "--no-augment")
    if arguments.variant == "conventional-lbp":
        refuse_flags(arguments, {"block_sizes"}, "--variant conventional-lbp")
    return options(**{name: value for name in own if (value := vars(arguments)[name]) is not None})


def refuse_training_flags(arguments: Namespace) -> None:
    refuse_flags(arguments, {*_OPTION_NAMES, "folds"}, "--model")


def refuse_flags(arguments: Namespace, names: set[str], context: str) -> None:
    for name in sorted(names):
        if vars(arguments)[name] is not None:
            flag = "no-augment" if name == "augment" else name.replace("_", "-")
            raise InputError(f"--{flag} does not apply to {context}")


def join_negative_lists(words: Sequence[str]) -> list[str]:
    """argparse would take the list in `--angles -90,0,90` for a flag."""
    joined: list[str] = []
    for word in words:
        if joined and joined[-1] in _ANGLE_LISTS:
            joined[-1] += f"={word}"
        else:
            joined.append(word)
    return joined


def _add_shared_arguments(parser: ArgumentParser) -> None:
    labels = parser.add_argument_group("classes and labels")
    yaw = labels.add_mutually_exclusive_group().add_argument
    yaw(
        "--classes",
        type=_centres(90),
        metavar="N|LIST",
        help="yaw classes: a count, spread over ±90°, or their centres; each photo joins the "
        "nearest (default: the labels if they are a few repeated yaws, else 5)",
    )
    yaw(
        "--angles",
        type=_centres(90),
        metavar="LIST",
        help="keep only the photos labelled exactly at these yaws, with |pitch| ≤ 60, as classes",
    )
    add = labels.add_argument
    add(
        "--pitch-classes", type=_centres(30), metavar="N|LIST", help="a count over ±30°, or centres"
    )
    add(
        "--negate",
        action="append",
        default=[],
        choices=("yaw", "pitch", "roll"),
        help="turn this label's sign round",
    )
    add("--trust-labels", action="store_true", help="skip the checks of units and signs")

    add = parser.add_argument_group("all methods").add_argument
    add("--seed", type=_within(int, 0, 2**31 - 1), default=0, metavar="N", help="default: 0")
    add(
        "--samples",
        type=_within(int, 100, 10**9),
        metavar="N",
        help="augmented crops to learn from (default: by the number of photos)",
    )
    _add_forest_arguments(parser)


def _add_forest_arguments(parser: ArgumentParser) -> None:
    add = _option_adder(parser, "mblbp and bprl")
    add("--trees", "trees for each angle", type=_within(int, 1, 1000), metavar="N")
    add("--depth", "tests from root to leaf", type=_within(int, 1, 24), metavar="N")
    add("--min-samples", "to split a node", type=_within(int, 2, 10**6), metavar="N")
    add("--candidates", "features tried at a node", type=_within(int, 1, 5000), metavar="N")
    add("--jitter", "scales shift, scale and roll", type=_within(float, 0, 4), metavar="F")
    add("--shade", "also light each crop unevenly, and add noise", action="store_true")
    add("--no-augment", "take each photo once, as it is", dest="augment", action="store_false")

    add = _option_adder(parser, "mblbp")
    add("--variant", "positions and split function", choices=VARIANTS)
    add("--block-sizes", "in pixels", type=_block_sizes, metavar="LIST")
    add("--whole-tau", "allow only powers of two as bounds", action="store_true")

    add = _option_adder(parser, "bprl")
    add("--stride", "pixels between windows", type=_within(int, 1, 16), metavar="N")
    add(
        "--pmax",
        "the share that a leaf's best class needs to vote; the paper has 0.5",
        type=_within(float, 0, 1),
        metavar="P",
    )
    add("--min-child", "the least share of a split", type=_within(float, 0, 0.45), metavar="P")
    add("--runs", "how a pattern's bits are laid out", choices=("rows", "string"))
    add("--gain", "as the paper's text has it, or its equation", choices=("variance", "printed"))


def _option_adder(parser: ArgumentParser, title: str) -> Callable[..., None]:
    """Adds flags that are None unless given, with each method's default in their help."""
    group = parser.add_argument_group(title)

    def add(flag: str, summary: str, **settings: Any) -> None:
        action = group.add_argument(flag, default=None, help=summary, **settings)
        if action.nargs != 0:
            defaults = [
                vars(each())[action.dest] for each in METHODS.values() if hasattr(each, action.dest)
            ]
            shown = [
                ",".join(map(str, each)) if isinstance(each, tuple) else str(each)
                for each in defaults
            ]
            action.help = f"{summary} (default: {' and '.join(dict.fromkeys(shown))})"

    return add


def _text(word: str) -> str:
    """Python keeps an argument's undecodable bytes as characters that no file can hold."""
    try:
        return os.fsencode(word).decode()
    except UnicodeError:
        raise ArgumentTypeError(f"{word!a} is not UTF-8 text") from None


def _within(kind: type, low: float, high: float) -> Callable[[str], Any]:
    def parse(text: str) -> Any:
        try:
            if low <= (number := kind(text)) <= high:
                return number
        except ValueError:
            pass
        noun = "whole number" if kind is int else "number"
        raise ArgumentTypeError(f"{text!r} is not a {noun} from {low:,} to {high:,}")

    return parse


def _centres(reach: float) -> Callable[[str], tuple[float, ...]]:
    def parse(text: str) -> tuple[float, ...]:
        if "," in text:
            centres = [_within(float, -180, 180)(part) for part in text.split(",")]
        else:
            count = _within(int, 2, MAX_CLASSES)(text)
            centres = [reach * (2 * index / (count - 1) - 1) for index in range(count)]
        distinct = sorted({round(centre, 1) + 0.0 for centre in centres})
        if not len(centres) == len(distinct) <= MAX_CLASSES:
            raise ArgumentTypeError(f"give 2 to {MAX_CLASSES} different angles")
        return tuple(distinct)

    return parse


def _block_sizes(text: str) -> tuple[int, ...]:
    sizes = sorted({_within(int, 1, 36)(part) for part in text.split(",")})
    if len(sizes) > 10:
        raise ArgumentTypeError("give at most 10 sizes")
    return tuple(sizes)
