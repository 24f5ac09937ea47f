"""`headpose status`"""

import argparse
import json

from ..service import control


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "The JSON is that of the `status` topic. No broker is needed."


def run(arguments: argparse.Namespace) -> int:
    print(json.dumps(control.ask("status"), indent=2))
    return 0
