"""Makes cyclic garbage collection rare during work that creates many containers and few reference cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

GC_THRESHOLD = 100_000
"""Net container allocations between two collections. Python's default is 700 to 2,000."""


@contextmanager
def defer_garbage_collection() -> Iterator[None]:
    """Raise the threshold of the youngest generation, unless it is already that high or collection is off.

    Only the call that raised the threshold restores it, so calls may nest or overlap in threads.
    """
    thresholds = gc.get_threshold()
    if is_raised := 0 < thresholds[0] < GC_THRESHOLD:
        gc.set_threshold(GC_THRESHOLD)
    try:
        yield
    finally:
        if is_raised:
            gc.set_threshold(*thresholds)
