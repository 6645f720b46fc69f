"""Chooses the sandbox that this machine offers: bubblewrap on Linux, Seatbelt on macOS."""

import shutil
import sys
from typing import Literal

from seasoned.base.errors import SeasonedError
from seasoned.checks.sandbox.seatbelt import SANDBOX_EXEC
from seasoned.checks.sandbox.self_test import bubblewrap_fault, seatbelt_fault
from seasoned.memory.store.settings import Settings

SandboxKind = Literal["bubblewrap", "seatbelt", "waived"]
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


def choose_sandbox(settings: Settings) -> tuple[SandboxKind, str]:
    """The kind of sandbox and its program. A waiver counts only where none passes its self-test."""
    if sys.platform == "win32":
        raise SandboxError("There is no sandbox on Windows. Run Seasoned in WSL 2 to have checks and replays.")
    if sys.platform == "darwin":
        if not (fault := seatbelt_fault(SANDBOX_EXEC)):
            return "seatbelt", SANDBOX_EXEC
        problem = f"The Seatbelt sandbox {fault}. Start Seasoned outside any other sandbox, or else report this."
    elif not (program := shutil.which("bwrap") or ""):
        problem = "There is no sandbox: bubblewrap is not installed. Install it, as with `apt install bubblewrap`."
    elif fault := bubblewrap_fault(program):
        problem = (
            f"The bubblewrap sandbox {fault}. Allow it unprivileged user namespaces"
            " (on Ubuntu, with an AppArmor profile for bwrap), or install it again."
        )
    else:
        return "bubblewrap", program
    if settings.sandbox.waive:
        return "waived", ""
    raise SandboxError(f"{problem} {_WAIVER}")
