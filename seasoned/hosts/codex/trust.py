"""Asking Codex whether it will run our hooks."""

import json
import subprocess
import threading
from contextlib import suppress
from typing import IO, Any

from seasoned import __version__
from seasoned.base.errors import SeasonedError
from seasoned.hosts.commands import our_hook

ANSWER_SECONDS = 20


def is_skipped(hook: dict[str, Any]) -> bool:
    return not hook.get("enabled") or hook.get("trustStatus") not in ("trusted", "managed")


def listed_hooks(program: str, folder: str) -> list[dict[str, Any]]:
    """Our hooks, as Codex sees them from `folder`."""
    listed = _ask(program, "hooks/list", {"cwds": [folder]})["data"]
    ours = [hook for entry in listed for hook in entry["hooks"] if our_hook(hook)]
    if not ours:
        causes = [str(cause) for entry in listed for cause in [*entry.get("errors", []), *entry.get("warnings", [])]]
        cause = "; ".join(causes) or "hooks may be off under [features] in its config.toml"
        raise SeasonedError(f"Codex loads none of Seasoned's hooks: {cause}. Correct that, and see /hooks in Codex.")
    return ours


def _ask(program: str, method: str, parameters: dict[str, Any]) -> Any:
    pipe = subprocess.PIPE
    with subprocess.Popen([program, "app-server"], stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL) as server:
        assert server.stdin and server.stdout
        deadline = threading.Timer(ANSWER_SECONDS, server.terminate)
        deadline.start()
        try:
            client = {"clientInfo": {"name": "seasoned", "version": __version__}}
            _call(server.stdin, server.stdout, "initialize", client)
            return _call(server.stdin, server.stdout, method, parameters)
        finally:
            deadline.cancel()
            server.terminate()


def _call(requests: IO[bytes], replies: IO[bytes], method: str, parameters: dict[str, Any]) -> Any:
    with suppress(OSError, ValueError, KeyError):
        requests.write(json.dumps({"id": method, "method": method, "params": parameters}).encode() + b"\n")
        requests.flush()
        for line in replies:
            if (reply := json.loads(line)).get("id") == method:
                return reply["result"]
    raise SeasonedError("Codex did not say which hooks it trusts. Start it, upgrading if it is old, and see /hooks.")
