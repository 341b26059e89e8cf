"""What a piece of work allocates."""

import tracemalloc
from contextlib import contextmanager
from types import SimpleNamespace


@contextmanager
def traced_memory():
    """After the block, `peak` is the most bytes that it held, and `kept` what it left behind."""
    used = SimpleNamespace()
    tracemalloc.start()
    try:
        yield used
        used.kept, used.peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
