"""Any command as the agent: it gets the task on stdin, and the arm's `seasoned` on its PATH."""

import hashlib
import json
import os
import re
import shlex
from contextlib import suppress
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import home, is_inside
from seasoned.base.text import clip
from seasoned.llm.budget import Cost
from seasoned.replay import outside
from seasoned.replay.recording import MISSES
from seasoned.replay.runs import Needs, Run, Stage, count_steps
from seasoned.workspace.stopping import StopWhen
from seasoned.workspace.toolchains import installation

SERVERS_VARIABLE = "SEASONED_MCP_CONFIG"
MAX_SCRIPT_BYTES = 1_000_000
MESSAGE_CHARS = 6000
SHARED_FOLDERS = ("/", "/tmp", "/var", "/var/tmp", "/home", "/Users", "/mnt", "/media")


class CommandAgent:
    on_subscription = False
    most = Cost(runs=1)  # what it spends on its own model is out of our sight

    def __init__(self, command: str, root: str) -> None:
        self._command = command
        named = _named_paths(command, root)
        scripts = {path: text for path in named if (text := _script(path)) is not None}
        interpreters = [line[1] for text in scripts.values() if (line := re.match(r"#! *(/\S+)", text))]
        named += map(Path, interpreters)
        digest = hashlib.sha256(json.dumps([command, *scripts.values()]).encode()).hexdigest()
        self.identity = f"command {digest[:12]}"  # an edited script is another agent
        self.needs = Needs(
            readable=[str(path) for each in named if not each.is_relative_to(root) for path in _around(each)],
            lacking={os.path.relpath(path, root): text for path, text in scripts.items() if path.is_relative_to(root)},
        )

    def work(self, stage: Stage) -> Run:
        limits, config = stage.request.settings.replay, stage.home / "servers.json"
        servers = {name: {"command": argv[0], "args": argv[1:]} for name, argv in outside.servers(stage).items()}
        config.write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")

        def must_end() -> bool:
            capped = count_steps(outside.steps_so_far(stage.home)) >= limits.max_steps
            return capped or stage.stop.is_set() or (stage.home / MISSES).exists()

        ran = stage.workspace.run_agent(
            ["/bin/sh", "-c", self._command],
            stdin=stage.request.case.task,
            timeout=limits.timeout,
            env=outside.environment(stage) | {SERVERS_VARIABLE: str(config)},
            stop=StopWhen(must_end, 0.2),
            writable=[stage.home],
        )
        run = outside.observed(stage, clip(ran.stdout, MESSAGE_CHARS).strip())
        gave_up = ran.exit_code == 1 and not ran.output.strip()  # only the agent's word, so the check decides
        if ran.exit_code and not (gave_up or ran.timed_out or ran.stopped):
            return run.spoiled(f"The agent's command exited with {ran.exit_code}: {clip(ran.output, 1000).strip()}")
        return run


def _named_paths(command: str, root: str) -> list[Path]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise SeasonedError(f"Cannot read the agent's command ({error}). Quote it as you would in a shell.") from None
    if not words:
        raise SeasonedError("The agent's command is empty. Give one, as in `seasoned config set replay.command CMD`.")
    for word in list(words):
        with suppress(ValueError):  # a line for an inner shell, or an option with its value
            words += [*shlex.split(word), word.partition("=")[2]]
    paths = (os.path.join(root, os.path.expanduser(os.path.expandvars(word))) for word in words if word)
    return list(dict.fromkeys(Path(os.path.abspath(path)) for path in paths if os.path.exists(path)))


def _script(path: Path) -> str | None:
    with suppress(OSError, ValueError):
        if path.is_file() and path.stat().st_size <= MAX_SCRIPT_BYTES:
            return path.read_text(encoding="utf-8")
    return None


def _around(path: Path) -> list[Path]:
    """A named path with what it may import. Of a folder that everyone shares, only files of its own type."""

    def is_wide(place: Path) -> bool:
        return str(place) in SHARED_FOLDERS or place == Path.home() or place.parts[1] in ("dev", "proc", "run")

    places = [path]
    for folder in {path.parent, path.resolve().parent} if path.is_file() else ():
        siblings = folder.glob(f"*{path.suffix}") if path.suffix else ()
        places += siblings if is_wide(folder) else installation(folder)
    return [place for place in places if not (is_wide(place) or is_inside(str(place), home()))]
