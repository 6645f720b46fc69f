"""Starting a command that serves the dashboard, with a stand-in for the person's browser."""

import os
import subprocess
from contextlib import contextmanager


@contextmanager
def running(cwd, *arguments, **variables):
    command, pipe = ["seasoned", *arguments], subprocess.PIPE
    with subprocess.Popen(command, cwd=cwd, env=os.environ | variables, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def fake_browser(folder):
    """It notes its address and its home folder in the file `opened`."""
    script = folder / "browser"
    script.write_text(f'#!/bin/sh\ncd "{folder}"\nprintf "%s\\n" "$1" "$HOME" > part && mv part opened\n')
    script.chmod(0o755)
    return str(script)
