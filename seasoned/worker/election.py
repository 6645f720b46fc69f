"""Only one process learns at a time. The system frees the lock of one that dies."""

import os

from filelock import BaseFileLock, FileLock

from seasoned.base.paths import folder_in_home


def worker_lock() -> BaseFileLock:
    return FileLock(os.path.join(folder_in_home(), "worker.lock"))
