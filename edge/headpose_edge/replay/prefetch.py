"""Decoding the next frames on another thread while this one is tracked."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from ..sources import Frame

Extra = TypeVar("Extra")

_BATCH_BYTES = 6 * 2**20  # handing over each frame alone would cost more than it gains
_BATCH_FRAMES = 32


@contextmanager
def prefetched(items: Iterator[tuple[Frame, Extra]]) -> Iterator[Iterator[tuple[Frame, Extra]]]:
    """Once this is left, the other thread no longer touches `items`."""

    def fetch() -> list[tuple[Frame, Extra]]:
        batch, n_bytes = [], 0
        for item in items:
            batch.append(item)
            n_bytes += item[0].pixels.nbytes
            if n_bytes >= _BATCH_BYTES or len(batch) == _BATCH_FRAMES:
                break
        return batch

    def in_turn(pool: ThreadPoolExecutor) -> Iterator[tuple[Frame, Extra]]:
        coming = pool.submit(fetch)
        while batch := coming.result():
            coming = pool.submit(fetch)
            yield from batch

    with ThreadPoolExecutor(1, "decoder") as pool:
        yield in_turn(pool)
