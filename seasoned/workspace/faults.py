"""Telling a failure of the work from one that the sandbox caused."""

import re

from seasoned.workspace.process import Ran

_SIGNS = {
    "the sandbox could not start": r"^(?:bwrap|sandbox-exec): ",
    "it needs the network, which the sandbox shuts off": (
        r"Network is unreachable|Temporary failure (?:in name resolution|resolving)|Name or service not known"
        r"|Could(?: not|n't) resolve (?:host|proxy)|nodename nor servname|\bE(?:AI_AGAIN|NETUNREACH|NOTFOUND)\b"
        r"|UnknownHostException|no such host|failed to lookup address|could not translate host name"
    ),
    "it needs a server, and the sandbox reaches none": (
        r"Connection refused|ConnectionRefusedError|\bECONNREFUSED\b|Connect call failed|Failed to connect to "
        r"|Could(?: not|n't) connect to server|Can(?:not|'t) connect to (?:the Docker daemon|(?:local )?MySQL)"
        r"|Is the server running|docker\.sock|All connection attempts failed"
    ),
    "it writes outside the project, which the sandbox forbids": r"Read-only file system|\bEROFS\b",
    "it needs a privilege that the sandbox withholds": r"Operation not permitted|\bEPERM\b|no new privileges",
    "it needs a display, which the sandbox hides": r"cannot open display|Missing X server|no \$DISPLAY",
}


def sandbox_fault(ran: Ran) -> str | None:
    """Why a failure looks like the sandbox's doing, as a clause. None if it does not."""
    if ran.out_of_memory:
        return "it needs more memory than sandbox.memory_mb allows"
    if ran.exit_code == 0 or ran.stopped:
        return None
    return next((cause for cause, sign in _SIGNS.items() if re.search(sign, ran.output, re.I | re.M)), None)
