"""What can be asked of a running service. Each call waits on its asker's own thread."""

from __future__ import annotations

import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, TypeVar

from ..errors import InputError
from ..preview.layout import describe_layout
from .config.reloading import split_changes

if TYPE_CHECKING:
    from ..preview.server import PageServer
    from ..preview.settings import PreviewSettings
    from ..vision.tracker import Tracker
    from .config.loading import Config
    from .control import Handlers
    from .loop import Service

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_ANSWER_SECONDS = 60.0


class Operator:
    """Serves the preview, if that is enabled, until it is closed."""

    def __init__(
        self,
        service: Service,
        read_config: Callable[[], Config],
        make_tracker: Callable[[Config], Tracker],
    ) -> None:
        self.service = service
        self._read_config = read_config
        self._make_tracker = make_tracker
        self._reloading = threading.Lock()
        self.preview: PageServer | None = None
        self._use_preview(service.config.preview)

    def handlers(self) -> Handlers:
        service, monitor = self.service, self.service.monitor
        return {
            "status": lambda: self._in_loop(service.status),
            "reload": self.reload,
            "calibrate": lambda: _wait(self._in_loop(monitor.start_calibration)),
            "reset-calibration": lambda: _wait(self._in_loop(monitor.reset_calibration)),
            "direction": lambda: _wait(self._in_loop(monitor.record_direction)),
            "layout": lambda: describe_layout(service.config),
            "snapshot": self._snapshot,
        }

    def reload(self) -> dict[str, Any]:
        """Take the config again, whole or not at all, between two frames."""
        service = self.service
        with self._reloading:
            try:
                config, waiting = split_changes(service.config, self._read_config())
                tracker = self._make_tracker(config)
                if config.preview != service.config.preview:
                    self._use_preview(config.preview)
            except InputError as error:
                log.warning("reload refused, so the old model and settings stay: %s", error)
                raise InputError(f"{error}; the old model and settings stay") from error
            status = self._in_loop(lambda: service.reconfigure(config, tracker))
        log.info("reloaded: model %s, settings %s", status["model"][:12], status["config"])
        if waiting:
            log.warning("changes to %s take effect at the next restart", ", ".join(waiting))
        return {"model": status["model"], "config": status["config"], "needs_restart": waiting}

    def close(self) -> None:
        if self.preview:
            self.preview.close()

    def _snapshot(self) -> dict[str, Any]:
        return self.service.snapshots.take() | {"layout": describe_layout(self.service.config)}

    def _use_preview(self, settings: PreviewSettings) -> None:
        opened = None
        if settings.enabled:
            from ..preview.server import open_preview

            opened = open_preview(settings.port, self._snapshot)
        self.close()
        self.preview = opened

    def _in_loop(self, function: Callable[[], Result]) -> Result:
        return _wait(self.service.call(function))


def _wait(outcome: Future[Result]) -> Result:
    try:
        return outcome.result(_ANSWER_SECONDS)
    except TimeoutError as error:
        raise InputError("the service's frame loop does not answer; restart it") from error
