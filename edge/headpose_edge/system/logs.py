"""Log lines on stderr, sparse enough for a journal on an SD card."""

import logging
import time

_REPEAT_SECONDS = 600.0
_REMEMBERED = 256


class QuietRepeats(logging.Filter):
    """Lets a line through twice in ten minutes: enough to show one fault and its recovery."""

    def __init__(self) -> None:
        super().__init__()
        self._seen: dict[str, tuple[float, int]] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        line, now = record.getMessage(), time.monotonic()
        since, count = self._seen.get(line, (now, 0))
        if now - since >= _REPEAT_SECONDS:
            since, count = now, 0
        if len(self._seen) >= _REMEMBERED:
            self._seen.clear()
        self._seen[line] = since, count + 1
        return count < 2


def start_logging(level: int = logging.INFO) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("headpose: %(message)s"))
    handler.addFilter(QuietRepeats())
    logger = logging.getLogger("headpose_edge")
    logger.handlers = [handler]
    logger.setLevel(level)
    logger.propagate = False  # picamera2 and others may set up the root logger
