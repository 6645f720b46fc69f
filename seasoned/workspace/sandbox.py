"""Which sandbox this machine offers, and the remedy where it offers none."""

import functools
import shutil
import subprocess
import sys
from typing import Literal

from seasoned.base.errors import SeasonedError
from seasoned.store.settings import Settings
from seasoned.workspace.bubblewrap import ISOLATION

Kind = Literal["bubblewrap", "seatbelt", "waived"]
_WAIVER = "If this is already a container, set `waive = true` under [sandbox] in config.toml."


class SandboxError(SeasonedError):
    """Commands cannot be run safely here."""


def sandbox_problem(settings: Settings) -> str | None:
    """None if commands can run, else the cause and the remedy."""
    try:
        choose_sandbox(settings)
    except SandboxError as error:
        return str(error)
    return None


def choose_sandbox(settings: Settings) -> tuple[Kind, str]:
    """The kind of sandbox and its program. A waiver counts only where there is none."""
    if sys.platform == "win32":
        raise SandboxError("There is no sandbox on Windows. Run Seasoned in WSL 2 to have checks and replays.")
    if sys.platform == "darwin":
        program = "/usr/bin/sandbox-exec"
        if not (refusal := _refusal(program, "-p", "(version 1)(allow default)", "/usr/bin/true")):
            return "seatbelt", program
        problem = f"The Seatbelt sandbox cannot start ({refusal}). Start Seasoned outside any other sandbox."
    elif not (program := shutil.which("bwrap") or ""):
        problem = "There is no sandbox: bubblewrap is not installed. Install it, as with `apt install bubblewrap`."
    elif refusal := _refusal(program, *ISOLATION, "--unshare-net", "--ro-bind", "/", "/", "--proc", "/proc", "true"):
        problem = (
            f"The bubblewrap sandbox cannot start ({refusal}). Allow it unprivileged user namespaces"
            " (on Ubuntu, with an AppArmor profile for bwrap)."
        )
    else:
        return "bubblewrap", program
    if settings.sandbox.waive:
        return "waived", ""
    raise SandboxError(f"{problem} {_WAIVER}")


@functools.cache
def _refusal(*argv: str) -> str:
    try:
        done = subprocess.run(
            argv,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=30,
            env={"PATH": "/usr/bin:/bin:/run/current-system/sw/bin"},
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    return (done.stderr.decode(errors="replace").strip() or f"status {done.returncode}") if done.returncode else ""
