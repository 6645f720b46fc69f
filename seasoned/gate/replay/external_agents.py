"""Agents that run as a process of their own, and the choice of agent from the user's settings.

One is the user's own Claude Code or Codex. The other is any command, which gets the task on stdin and the arm's
`seasoned` on its PATH.
"""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import home, is_inside
from seasoned.base.redact import safe_clip
from seasoned.base.spool import HEALTH, read_events, spooled_files
from seasoned.base.text import digest
from seasoned.checks.sandbox.links import linked_tools
from seasoned.checks.sandbox.mounts import clean_environment, installation, toolchain_folders
from seasoned.checks.sandbox.process import Ran, StopWhen
from seasoned.gate.replay.arms import BIN, served
from seasoned.gate.replay.builtin_agent import BuiltinAgent
from seasoned.gate.replay.recording import MISSES, unrecorded
from seasoned.gate.replay.run import Agent, Needs, PreparedReplay, Run, count_steps
from seasoned.hosts.headless.claude_code import NO_ATTACHMENTS
from seasoned.hosts.headless.cli_model import counts_dollars, dollars, headless_host, host_tariff
from seasoned.hosts.headless.running import (
    SHARE_BEFORE_THE_LAST_REQUEST,
    Attachments,
    Headless,
    HostReport,
    Launch,
    Servers,
)
from seasoned.hosts.setup.host import HOME_VARIABLE, SERVER_NAME
from seasoned.llm.budget import Cost
from seasoned.llm.provider import ProviderModel
from seasoned.memory.store.records import Step
from seasoned.memory.store.settings import ReplaySettings, Settings
from seasoned.memory.store.store import Scope

OF_ANOTHER_PLACE = ("PWD", "OLDPWD", "TMPDIR", "CLAUDE_PROJECT_DIR")

SERVERS_VARIABLE = "SEASONED_MCP_CONFIG"
MAX_SCRIPT_BYTES = 1_000_000
MESSAGE_CHARS = 6000
SHARED_FOLDERS = ("/", "/tmp", "/var", "/var/tmp", "/home", "/Users", "/mnt", "/media")

PATIENCE_SECONDS = 90  # with a lasting error: offline, Codex would wait for the network for ever


def mcp_servers(prepared: PreparedReplay) -> Servers:
    """The arm's own server, and a stand-in for each that the case's episode used."""
    recording, file = prepared.request.recording, prepared.home / "recording.json"
    file.write_text(recording.model_dump_json(), encoding="utf-8")
    stand_in = ["-P", "-m", "seasoned.gate.replay.recorded_server", str(file)]
    theirs: Servers = {name: {"command": sys.executable, "args": [*stand_in, name]} for name in recording.servers}
    return theirs | {SERVER_NAME: {"command": str(prepared.home / BIN / "seasoned"), "args": ["serve"]}}


def run_agent(prepared: PreparedReplay, launch: Launch, is_capped: Callable[[], bool], *writable: Path) -> Ran:
    """It gets the user's environment, which holds its key, with the arm's programs first on PATH."""
    env = {name: value for name, value in os.environ.items() if name not in OF_ANOTHER_PLACE}
    path = os.pathsep.join([str(prepared.home / BIN), prepared.request.search_path])
    return prepared.workspace.run_agent(
        launch.argv,
        stdin=launch.stdin,
        timeout=prepared.request.settings.replay.timeout,
        env=env | NO_ATTACHMENTS | {"PATH": path, HOME_VARIABLE: str(prepared.home)} | launch.env,
        stop=StopWhen(lambda: is_capped() or prepared.stop.is_set() or (prepared.home / MISSES).exists(), 0.2),
        writable=[prepared.home, *writable],
    )


def steps_so_far(home: Path) -> list[Step]:
    events = (event for event in read_events(home) if event["moment"] == "step")
    return [Step.from_event(event) for event in events]


def observed(prepared: PreparedReplay, final_message: str) -> Run:
    """The run as the arm's hooks and servers saw it."""
    transcript = steps_so_far(prepared.home)
    by_hooks = [name for event in read_events(prepared.home) for name in event["shown"]]
    run = Run(
        steps=count_steps(transcript),
        transcript=transcript + ([Step(kind="message", input=final_message)] if final_message else []),
        shown=list(dict.fromkeys(by_hooks + served(prepared.home, "shown"))),
        loaded=list(dict.fromkeys(served(prepared.home, "loaded"))),
        final_message=final_message,
    )
    if (misses := prepared.home / MISSES).exists():
        return run.spoiled(unrecorded(misses.read_text(encoding="utf-8")))
    # A hook gives up before it would stall its host, and then the agent did not get this arm's memory.
    if any("Reading memory" in log.read_text(errors="replace") for log in prepared.home.glob(f"{HEALTH}/*.errors")):
        return run.spoiled("A hook could not deliver the arm's memory. On a busy machine, lower `replay.parallel`.")
    return run


class CommandAgent:
    on_subscription = False
    most = Cost(runs=1)  # what it spends on its own model is out of our sight

    def __init__(self, command: str, root: str) -> None:
        self._command = command
        named = _named_paths(command, root)
        scripts = {path: text for path in named if (text := _script(path)) is not None}
        interpreters = [line[1] for text in scripts.values() if (line := re.match(r"#! *(/\S+)", text))]
        named += map(Path, interpreters)
        # An edited script is another agent.
        self.identity = f"command {digest(json.dumps([command, *scripts.values()]), 12)}"
        self.needs = Needs(
            readable=[str(path) for each in named if not each.is_relative_to(root) for path in _around(each)],
            lacking={os.path.relpath(path, root): text for path, text in scripts.items() if path.is_relative_to(root)},
        )

    def work(self, prepared: PreparedReplay) -> Run:
        limits, config = prepared.request.settings.replay, prepared.home / "servers.json"
        config.write_text(json.dumps({"mcpServers": mcp_servers(prepared)}), encoding="utf-8")
        launch = Launch(["/bin/sh", "-c", self._command], prepared.request.case.task, {SERVERS_VARIABLE: str(config)})
        ran = run_agent(prepared, launch, lambda: count_steps(steps_so_far(prepared.home)) >= limits.max_steps)
        run = observed(prepared, safe_clip(ran.stdout, MESSAGE_CHARS).strip())
        run.cut_short = ran.timed_out or ran.stopped
        gave_up = ran.exit_code == 1 and not ran.output.strip()  # only the agent's word, so the check decides
        if ran.exit_code and not (gave_up or run.cut_short):
            cause = safe_clip(ran.output, 1000).strip()
            return run.spoiled(f"The agent's command exited with {ran.exit_code}: {cause}")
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


class HostAgent:
    def __init__(self, host: Headless, settings: Settings) -> None:
        self._host, self._tariff, limits = host, host_tariff(settings, host), settings.replay
        self.identity = f"{host.name} {host.model or 'default'}"
        self.on_subscription = host.on_subscription
        self.most = Cost(limits.max_usd if counts_dollars(host) else 0.0, limits.max_tokens, 1)
        installed = [host.program, *map(str, installation(Path(host.program).resolve().parent))]
        self.needs = Needs(readable=installed, removed=list(host.project_settings))

    def work(self, prepared: PreparedReplay) -> Run:
        host, limits, folder = self._host, prepared.request.settings.replay, prepared.home / "host"
        folder.mkdir()
        host.own_folder.mkdir(exist_ok=True)
        launch = host.replay(folder, prepared.request.case.task, self._attachments(prepared), limits)
        last_well = time.monotonic()

        def must_end() -> bool:
            nonlocal last_well
            report = self._report(prepared, folder)
            last_well = last_well if report.fault else time.monotonic()
            return time.monotonic() - last_well > PATIENCE_SECONDS or self._is_capped(report, limits)

        ran = run_agent(prepared, launch.writing_to(folder), must_end, host.own_folder)
        report = self._report(prepared, folder)
        run = observed(prepared, report.message)
        run.steps, run.tokens, run.rate_limited = report.steps, report.tokens, report.rate_limited
        run.usd, run.cut_short = dollars(report, host, self._tariff, limits.max_usd), report.capped or not report.ended
        cause = _fault(report, ran) or ("" if spooled_files(prepared.home) else "it did not run the arm's hooks")
        return run.spoiled(f"{host.name} gave no evidence: {safe_clip(cause, 1000).strip()}") if cause else run

    def _report(self, prepared: PreparedReplay, folder: Path) -> HostReport:
        """Combine both records: Codex's report omits refused commands, and its hooks omit failed patches."""
        report = self._host.report(folder)
        report.steps = max(report.steps, count_steps(steps_so_far(prepared.home)))
        return report

    def _is_capped(self, report: HostReport, limits: ReplaySettings) -> bool:
        spent = max(report.tokens / limits.max_tokens, dollars(report, self._host, self._tariff, 0) / limits.max_usd)
        return report.steps > limits.max_steps or spent > SHARE_BEFORE_THE_LAST_REQUEST

    def _attachments(self, prepared: PreparedReplay) -> Attachments:
        """Configure the host's own sandbox to expose the same paths as Seasoned's."""
        root, variables = Path(prepared.workspace.root), clean_environment()
        user_home, own_folder = Path.home().resolve(), self._host.own_folder.resolve()
        hidden = [user_home] if own_folder.is_relative_to(user_home) else [user_home, own_folder]
        environments = [marker.parent for marker in root.glob("*/pyvenv.cfg")]
        wanted = [
            *toolchain_folders(variables["PATH"], environments),
            *linked_tools(variables["PATH"], [root]),
            *prepared.readable,
            *map(Path, self.needs.readable),
        ]
        present = {folder.resolve() for folder in wanted if folder.exists()}
        return Attachments(
            servers=mcp_servers(prepared),
            hook=str(prepared.home / BIN / "seasoned-hook"),
            root=str(root),
            hidden=list(map(str, hidden)),
            visible=[
                str(folder)
                for folder in sorted(present)
                if not any(place.is_relative_to(folder) for place in hidden) and not folder.is_relative_to(root)
            ],
            variables=[*variables, "MISE_TRUSTED_CONFIG_PATHS"],
        )


def _fault(report: HostReport, ran: Ran) -> str:
    """Why the run is no evidence. Reaching a limit is a normal end, unless the time went on waiting for the model."""
    if report.fault or report.ended:
        return report.fault
    if ran.timed_out or ran.stopped:
        return "" if report.tokens or report.steps else "its model never answered"
    return f"it exited with {ran.exit_code}: {ran.output}"


def make_agent(scope: Scope, command: str | None = None) -> Agent | None:
    """The agent that plays replays, or None while they are off. `command` overrides the settings."""
    replay = scope.settings.replay
    if command is None and (problem := scope.settings.replay_problem()):
        raise SeasonedError(problem)
    if command is not None or replay.agent == "command":
        return CommandAgent(replay.command if command is None else command, scope.project.root)
    if replay.agent == "off":
        return None
    if replay.agent != "builtin":
        return HostAgent(headless_host(replay.agent, replay.model), scope.settings)
    return BuiltinAgent(ProviderModel(scope, scope.settings.model.for_role("agent"), "replay"))
