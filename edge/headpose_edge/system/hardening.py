"""What the service forbids itself, where the unit cannot."""

import ctypes
import logging
import os

log = logging.getLogger(__name__)

_PR_SET_MDWE, _REFUSE_EXEC_GAIN = 65, 1


def deny_write_execute() -> None:
    """From now on, no memory that was written can run. The JIT cannot work after this."""
    if os.environ.get("HEADPOSE_DENY_WRITE_EXECUTE"):
        options = map(ctypes.c_ulong, (_REFUSE_EXEC_GAIN, 0, 0, 0))
        if ctypes.CDLL(None).prctl(_PR_SET_MDWE, *options):
            log.info("written memory may still run, as forbidding that takes Linux 6.3")
