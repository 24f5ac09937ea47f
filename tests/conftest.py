import os
import tempfile

# numba's cache can keep stale code, so a test run starts with an empty one unless told otherwise.
if "NUMBA_CACHE_DIR" not in os.environ:
    _cache = tempfile.TemporaryDirectory(prefix="headpose-numba-")
    os.environ["NUMBA_CACHE_DIR"] = _cache.name
