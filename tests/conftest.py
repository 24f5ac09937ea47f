import os
import tempfile

from headpose_edge.kernels.loader import kernels

# numba's cache can keep stale code, so a test run starts with an empty one unless told otherwise.
if "NUMBA_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="headpose-numba-")
    os.environ["NUMBA_CACHE_DIR"] = _cache.name


def pytest_sessionstart():
    """Build the kernels if their source has changed, so that no test's patience covers that."""
    kernels.load()
