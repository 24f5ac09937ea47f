"""`headpose run`"""

import argparse
from functools import partial

from .options import add_settings, given_flags, read_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no broker, the messages are printed instead, one JSON object a line."
    add_settings(parser, "source", "broker", "profile", "model", "device", "fast", "preview")


def run(arguments: argparse.Namespace) -> int:
    from ..service.process import Origin, run_service
    from ..system.logs import start_logging
    from ..system.state import state_directory

    start_logging()
    origin = arguments.config and Origin(
        path=str(arguments.config.absolute()), flags=given_flags(arguments)
    )
    run_service(partial(read_settings, arguments), state_directory(), origin=origin)
    return 0
