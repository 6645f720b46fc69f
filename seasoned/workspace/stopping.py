"""A stop signal that needs no thread to watch for it."""

import threading
import time
from collections.abc import Callable


class StopWhen(threading.Event):
    """Sets itself when it is polled and its condition holds. A costly condition is tried only every `seconds`."""

    def __init__(self, condition: Callable[[], bool], seconds: float = 0.0) -> None:
        super().__init__()
        self._condition, self._seconds, self._next_try = condition, seconds, 0.0

    def is_set(self) -> bool:
        if not super().is_set() and time.monotonic() >= self._next_try:
            if self._condition():
                self.set()
            self._next_try = time.monotonic() + self._seconds
        return super().is_set()
