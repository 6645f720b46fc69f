"""The shell line by which a host starts our hook: for a POSIX shell, or on Windows for PowerShell."""

import os
import re
import shlex
import shutil
from functools import lru_cache

GUARD = " 2>/dev/null || true"  # ends a hook's line where the host must not notice that we were removed
ENV = "/usr/bin/env"
# Git Bash, PowerShell and cmd all take such a word as it is. Which of them a host uses depends on the machine.
PLAIN_WORD = re.compile(r"[\w:/.+-]+")
QUOTES = "'‘’‚‛"  # PowerShell takes each of them for a quotation mark
QUOTED = rf"'((?:[^{QUOTES}]|[{QUOTES}]{{2}})*)'"
POWERSHELL_LINE = re.compile(rf"(?:\$env:(\w+)={QUOTED}; )?& {QUOTED} ([\w-]+)")

_split = lru_cache(shlex.split)  # a config repeats one line for every event


def is_windows() -> bool:
    return os.name == "nt"


def spelled(command: list[str], for_windows: bool) -> str:
    """`command` is the program and a host's name, perhaps after `env` and a variable."""
    if not for_windows:
        return shlex.join(command)
    *variables, program, host = (word for word in command if word != ENV)
    if not variables and PLAIN_WORD.fullmatch(plain := program.replace("\\", "/")):
        return f"{plain} {host}"
    settings = (variable.partition("=") for variable in variables)
    return "".join(f"$env:{name}={_quoted(value)}; " for name, _, value in settings) + f"& {_quoted(program)} {host}"


def needs_powershell(line: str) -> bool:
    return bool(POWERSHELL_LINE.fullmatch(line))


def command_in(line: str) -> list[str]:
    """Raises ValueError for a line that no shell could read."""
    if not (found := POWERSHELL_LINE.fullmatch(line)):
        return list(_split(line.removesuffix(GUARD)))
    name, value, program, host = (re.sub(rf"([{QUOTES}])\1", r"\1", part or "") for part in found.groups())
    return [*([ENV, f"{name}={value}"] if name else []), program, host]


def in_shell(line: str) -> list[str]:
    """The command that runs a line as the hosts do."""
    if is_windows():
        return [shutil.which("pwsh") or "powershell", "-NoProfile", "-NonInteractive", "-Command", line]
    return ["/bin/sh", "-c", line]


def _quoted(text: str) -> str:
    return "'" + re.sub(f"[{QUOTES}]", r"\g<0>\g<0>", text) + "'"
