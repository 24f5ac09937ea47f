"""What every source offers."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, Self

from .orientation import cropped_fov, upright
from .settings import DEFAULT_FOV, CameraSettings

if TYPE_CHECKING:
    import numpy as np

State = Literal["ok", "starting", "absent", "busy", "frozen", "slow", "unplugged"]
Box = tuple[int, int, int, int]


@dataclass(slots=True, eq=False)
class Frame:
    """Valid until the next frame is asked for: the pixels may be the camera's own buffer."""

    pixels: np.ndarray  # uint8 grey or BGR, upright and unmirrored; rows may be padded
    seconds: float  # time.monotonic() from a live source, else the clip's own time


class Source(ABC):
    live = False
    settings = CameraSettings()
    fov: float = DEFAULT_FOV  # degrees across the latest frame, as delivered
    state: State = "ok"
    problem: str | None = None  # the cause of a fault and how to mend it; never holds a secret

    @property
    def hung(self) -> bool:
        """A driver call has not returned, and only a new process can mend that."""
        return False

    @abstractmethod
    def frames(self) -> Iterator[Frame | None]:
        """Frames until the recording ends or `close` is called.

        A live source gives its newest frame, or None four times a second while it has none.
        """

    @abstractmethod
    def describe(self) -> str:
        """A name for logs and status, without secrets."""

    def expose_for(self, box: Box | None) -> None:  # noqa: B027 (most sources cannot)
        """Say where the subject's face is in the current frame, or that there is none."""

    def reconfigure(self, settings: CameraSettings) -> None:
        """Follow the LIVE_KEYS of these settings from the next frame."""
        self.settings = settings

    @abstractmethod
    def close(self) -> None: ...

    def _orient(self, frame: Frame, lens_fov: float | None = None) -> None:
        settings = self.settings
        frame.pixels = upright(frame.pixels, settings.rotation, settings.mirror)
        height, width = frame.pixels.shape[:2]
        if fov := settings.fov or lens_fov:
            # After a quarter turn, the camera's vertical view lies across.
            self.fov = cropped_fov(fov, width / height) if settings.rotation % 180 else fov
        else:
            self.fov = cropped_fov(DEFAULT_FOV, width / height) if width < height else DEFAULT_FOV

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
