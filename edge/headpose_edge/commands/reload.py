"""`headpose reload`"""

import argparse

from ..service import control


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Only what reopens the camera or a broker waits for a restart, and is named."


def run(arguments: argparse.Namespace) -> int:
    answer = control.ask("reload")
    print(f"Now running model {answer['model'][:12]}, with settings {answer['config']}.")
    if answer["needs_restart"]:
        print(f"Changes to {', '.join(answer['needs_restart'])} need a restart.")
    return 0
