"""`headpose reload`"""

import argparse

from ..service import control


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "It takes `model` and [vision] from the config. Other settings need a restart."


def run(arguments: argparse.Namespace) -> int:
    answer = control.ask("reload")
    print(f"Now running model {answer['model'][:12]}.")
    if answer["needs_restart"]:
        print(f"Changes to {', '.join(answer['needs_restart'])} need a restart.")
    return 0
