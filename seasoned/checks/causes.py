"""Tells when a failure is the sandbox's doing and not the work's."""

import re

from seasoned.base.error_lines import has_error_word, raised_lines
from seasoned.base.output import (
    NO_DISPLAY,
    NO_LOCAL_SERVER,
    NO_NETWORK,
    NO_PRIVILEGE,
    NO_SERVER,
    NO_SPACE,
    READ_ONLY,
)
from seasoned.checks.sandbox.process import Ran

_NEEDS_A_SERVER = "it needs a server, and the sandbox reaches none"
_LIMITS = {
    "memory": "it needs more memory than sandbox.memory_mb allows",
    "disk": "it writes more than sandbox.disk_mb allows",
    "free-space": "it nearly filled the disk",
}
_NO_REGISTRY = r"\bNU1301\b|(?:ConnectionRefused|FailedToOpenSocket) downloading"  # as NuGet and Bun put it
_NETWORK_SIGNS = {
    f"{NO_NETWORK}|{_NO_REGISTRY}": "it needs the network, which the sandbox shuts off",
    NO_SERVER: _NEEDS_A_SERVER,
}
_OTHER_SIGNS = {
    r"^(?:bwrap|sandbox-exec): ": "the sandbox could not start",
    NO_LOCAL_SERVER: _NEEDS_A_SERVER,
    READ_ONLY: "it writes outside the project, which the sandbox forbids",
    NO_SPACE: "it filled the disk, or put more into /dev/shm than sandbox.memory_mb allows",
    NO_PRIVILEGE: "it needs a privilege that the sandbox withholds",
    r"No version is set for (?:shim|command)": "its tool's version is chosen in a file that the sandbox hides",
    r"Invalid cross-device link|\bEXDEV\b": "it renames a folder, which the sandbox's overlay cannot do",
    NO_DISPLAY: "it needs a display, which the sandbox hides",
}


def exceeded_limit(ran: Ran) -> str | None:
    return _LIMITS[ran.exceeded] if ran.exceeded else None


def sandbox_fault(ran: Ran) -> str | None:
    """Why a failure looks like the sandbox's doing, as a clause. None if it does not."""
    if ran.exceeded or ran.exit_code == 0 or ran.stopped:
        return exceeded_limit(ran)
    raised = "\n".join(raised_lines(ran.output))
    # Where the kernel has counted failed connections, its count decides whether a network error is real.
    about_network = raised if ran.failed_connections is None else ran.output if ran.failed_connections else ""
    for signs, text in ((_NETWORK_SIGNS, about_network), (_OTHER_SIGNS, raised)):
        for sign, cause in signs.items():
            if re.search(sign, text, re.I | re.M):
                return cause
    says_nothing = not any(map(has_error_word, raised.splitlines()))  # as with `curl -s`
    return _NEEDS_A_SERVER if ran.failed_connections and says_nothing else None
