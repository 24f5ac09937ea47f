"""`headpose doctor`"""

import argparse

from ..errors import InputError
from .checkup import CHECKS, Checkup, Finding
from .options import add_settings, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It exits with 1 if any check fails. Warnings do not count."
    add_settings(parser, "source", "broker", "model", installed=True)
    parser.add_argument(
        "--only", action="append", choices=["config", *CHECKS], help="run just this; repeatable"
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        config = read_settings(arguments)
    except InputError as error:
        _print("config", Finding("FAIL", f"{error}. Mend that, and run doctor again."))
        return 1
    _print("config", Finding("ok", str(arguments.config or "no file, so the defaults")))

    checkup = Checkup(config, names_a_source=bool(arguments.config or arguments.source))
    failed = False
    for name in CHECKS:
        if name in (arguments.only or CHECKS):
            for finding in checkup.check(name):
                _print(name, finding)
                failed |= finding.verdict == "FAIL"
    return int(failed)


def _print(name: str, finding: Finding) -> None:
    print(f"{finding.verdict:<5} {name:<11} {finding.text}", flush=True)
