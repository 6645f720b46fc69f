"""`seasoned-hook HOST`. It exits 0 and in time, whatever happens."""

import gc
import os
import sys


def main() -> None:
    # Hooks inherit the project's environment. With PYTHONDONTWRITEBYTECODE in it, each run would compile us anew.
    sys.dont_write_bytecode = False
    gc.disable()  # the process is over before it could matter
    try:
        from seasoned.hook.run import run_hook

        run_hook(sys.argv[1:])
    finally:
        os._exit(0)  # also abandons a stage that hangs
