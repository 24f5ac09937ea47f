"""Build the kernels for this processor, unless a whole build exists."""

import argparse
import ctypes
import os
import shlex
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from ..system.atomic import write_atomically
from . import builds
from .builds import BuildError

_KEPT = 4  # builds in a folder; several installs or processors may share it
_RETRY_SECONDS = 86_400


def build(unless_failed: bool) -> Path:
    name, folder = builds.file_name(), _choose_folder()
    _wait_for_other_builders(folder)
    if library := builds.find():
        return library.path
    path = folder / name
    # A build that fails only after its minutes of work must not delay every start.
    failure = path.with_suffix(".failed")
    with suppress(OSError):
        if unless_failed and 0 <= time.time() - failure.stat().st_mtime < _RETRY_SECONDS:
            raise BuildError(failure.read_text(errors="replace"))
    print("Building the kernels for this processor, once. A small board takes minutes.", flush=True)
    try:
        from .objects import compile_objects

        write_atomically(path, builds.seal(name, _link(compile_objects(), folder)))
    except Exception as error:  # a later numba may raise anything, and the JIT may still work
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
        problem = f"the build failed ({cause}); try again with: {sys.executable} -m {__package__}"
        with suppress(OSError):
            failure.write_text(problem)
        raise BuildError(problem) from error
    failure.unlink(missing_ok=True)
    for old in sorted(folder.glob("kernels-*.*"), key=os.path.getmtime)[:-_KEPT]:
        if old != path:  # the clock may be behind
            old.unlink()
    return path


def _choose_folder() -> Path:
    """The first in which an empty library can be linked and loaded."""
    problems = []
    for folder in builds.folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _link([], folder)
            return folder
        except OSError as error:
            problems.append(f"{folder}: {error.strerror or 'code may not run there'}")
    raise BuildError(f"no folder can hold a build ({'; '.join(problems)}); set NUMBA_CACHE_DIR")


def _wait_for_other_builders(folder: Path) -> None:
    """Two compilers at once would not fit a small board. The lock ends with this process."""
    import fcntl

    with suppress(OSError):  # without locks, as on some network drives, each makes its own
        fcntl.flock(os.open(folder, os.O_RDONLY), fcntl.LOCK_EX)


def _link(objects: list[bytes], folder: Path) -> bytes:
    """A shared library that has been shown to load from this folder."""
    compiler = os.environ.get("CC") or "cc"
    with TemporaryDirectory(prefix="linking-", dir=folder) as scratch:
        library = Path(scratch, "kernels.so")
        inputs = [Path(scratch, f"{number}.o") for number in range(len(objects))]
        for path, code in zip(inputs, objects, strict=True):
            path.write_bytes(code)
        options = ["-shared", "-Wl,-Bsymbolic,-z,noexecstack", "-o", str(library)]
        try:
            command = [*shlex.split(compiler), *options, *map(str, inputs), "-lm"]
            subprocess.run(command, check=True, capture_output=True)
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            raise BuildError(
                f"there is no working C compiler ({compiler}) to link a build; "
                "on Debian: sudo apt install gcc libc6-dev"
            ) from error
        ctypes.CDLL(str(library))
        return library.read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(prog=f"python -m {__package__}", description=__doc__)
    parser.add_argument(
        "--unless-failed", action="store_true", help="do not repeat a failure of the last day"
    )
    arguments = parser.parse_args()
    # A build outlives this environment, so numba's switches for debugging must not shape it.
    for setting in set(os.environ) - {*builds.TARGET_SETTINGS, "NUMBA_CACHE_DIR"}:
        if setting.startswith("NUMBA_"):
            del os.environ[setting]
    try:
        print(f"The kernels are in {build(arguments.unless_failed)}")
    except BuildError as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
