"""Loading a large library without the garbage collector's cost."""

import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def loading() -> Iterator[None]:
    """Imports make many objects and almost no garbage, so keep the collector off them: now, later and at exit.

    A cycle that exists by the end is never collected, so what is open by then has to be closed by its owner.
    """
    known = len(sys.modules)
    gc.disable()
    try:
        yield
    finally:
        if len(sys.modules) > known:
            gc.freeze()
        gc.enable()
