"""`headpose calibrate`"""

import argparse
import sys

from ..service import control


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Sit or stand as usual, look straight ahead, and hold still until it answers."
    parser.add_argument("--reset", action="store_true", help="forget the calibration instead")


def run(arguments: argparse.Namespace) -> int:
    if arguments.reset:
        control.ask("reset-calibration")
        print("The calibration is forgotten: facing the camera is straight ahead again.")
        return 0
    control.ask("status")  # so that nobody is told to hold still for a service that is not there
    print("Look straight ahead, and hold still...", file=sys.stderr)
    angles = control.ask("calibrate")
    print(
        "Calibrated. The camera sees straight ahead at"
        f" yaw {angles['yaw']:.1f}, pitch {angles['pitch']:.1f}, roll {angles['roll']:.1f}."
    )
    return 0
