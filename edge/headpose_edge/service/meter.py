"""The frame rate, and the mean time that each stage takes a frame."""

from collections.abc import Mapping


class Meter:
    def __init__(self, now: float, stage_seconds: Mapping[str, float]) -> None:
        self.frames = 0  # since the last reading; the frame loop counts them
        self.fps = 0.0
        self.stage_ms = dict.fromkeys(stage_seconds, 0.0)
        self._since = now
        self._stage_seconds = dict(stage_seconds)

    def read(self, now: float, stage_seconds: Mapping[str, float]) -> None:
        """Measure the time since the last reading. `stage_seconds` holds running totals."""
        self.fps = round(self.frames / max(now - self._since, 1e-6), 1)
        self.stage_ms = {
            stage: round(1000 * (total - self._stage_seconds.get(stage, 0)) / (self.frames or 1), 3)
            for stage, total in stage_seconds.items()
        }
        self.frames, self._since, self._stage_seconds = 0, now, dict(stage_seconds)
