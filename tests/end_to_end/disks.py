"""A home on a disk that is really full or really read-only."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from mcp import Client, StdioServerParameters

from tests.support.product import require


class Machine(NamedTuple):
    """Runs commands behind a prefix that changes what they see of the disk."""

    prefix: list[str]
    cwd: Path

    def run(self, *command, stdin=""):
        done = subprocess.run([*self.prefix, *command], cwd=self.cwd, input=stdin, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    def connect(self):
        program, *arguments = [*self.prefix, "seasoned", "serve"]
        return Client(StdioServerParameters(command=program, args=arguments, cwd=self.cwd, env=dict(os.environ)))


@contextmanager
def small_disk(folder, cwd):
    """Yields the machine on which `folder` is a disk of 64 MB, and the path by which the test reaches that disk."""
    folder.mkdir()
    mount = 'mount -t tmpfs -o size=64m none "$0" && echo mounted && cat'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        require(holder.stdout.readline(), "a small disk needs user namespaces")
        enter = ["nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"]
        yield Machine([*enter, "env", "-C", str(cwd)], cwd), Path(f"/proc/{holder.pid}/root{folder}")


def read_only(path, cwd):
    return Machine(["bwrap", "--dev-bind", "/", "/", "--die-with-parent", "--ro-bind", str(path), str(path)], cwd)
