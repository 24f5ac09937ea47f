"""The `headpose` command. Each subcommand is a module of `commands`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from .errors import InputError

_COMMANDS = {
    "estimate": "print the head poses in pictures",
    "run": "publish head poses and events from a camera, a stream or a video",
    "replay": "run a recording through a config, and say why each alert fired",
    "demo": "play a bundled clip through a built-in broker",
    "setup": "aim, calibrate and save the settings from a page in a browser",
    "doctor": "check the config, model, camera, brokers, clock and power",
    "bench": "time each stage on this machine",
    "calibrate": "teach the running service where straight ahead is",
    "reload": "make the running service read its settings and model again",
    "status": "print the running service's status",
}
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="headpose", description="Head pose from a camera to MQTT."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    for name, summary in _COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if name in argv[:1]:  # importing only the chosen one keeps every start short
            module = import_module(f".commands.{name}", __package__)
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if arguments.version:
        from importlib.metadata import version

        print(f"headpose-forest {version('headpose-forest')}")
        return 0
    if "run" not in arguments:
        parser.print_help(sys.stderr)
        return 2

    # Nothing here gains from BLAS threads, and starting them costs time and memory.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        return arguments.run(arguments)
    except InputError as error:
        print(f"headpose: {error}", file=sys.stderr)
        return getattr(error, "exit_status", 1)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:  # as in `headpose run | head`; Python would flush again on exit
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _PIPE_CLOSED
