import logging
import os
import tempfile

import pytest

from headpose_edge.kernels.loader import kernels

# numba's cache can keep stale code, so a test run starts with an empty one unless told otherwise.
if "NUMBA_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="headpose-numba-")
    os.environ["NUMBA_CACHE_DIR"] = _cache.name


def pytest_sessionstart():
    """Build the kernels if their source has changed, so that no test's patience covers that."""
    kernels.load()


@pytest.fixture(autouse=True)
def restored_logging(monkeypatch):
    """A command run in this process points the log at that test's stderr."""
    for logger in map(logging.getLogger, ("headpose_edge", "headpose_trainer")):
        monkeypatch.setattr(logger, "handlers", [])
        monkeypatch.setattr(logger, "propagate", True)
