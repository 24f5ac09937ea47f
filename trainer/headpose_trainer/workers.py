"""Running jobs on all cores, with a progress bar. The kernels release the GIL, so threads do."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from numba import config
from tqdm import tqdm

Job = TypeVar("Job")
Result = TypeVar("Result")


def count_cores() -> int:
    """Those that this process may use; NUMBA_NUM_THREADS limits them."""
    return config.NUMBA_NUM_THREADS  # type: ignore[attr-defined]


def run_all(work: Callable[[Job], Result], jobs: Sequence[Job], title: str) -> list[Result]:
    """Results come in the order of the jobs, whatever the cores."""
    pool = ThreadPoolExecutor(count_cores())
    try:
        results = pool.map(work, jobs)
        return list(tqdm(results, title, len(jobs), leave=False, disable=None))
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C does not wait for the rest
