"""The user's own Claude Code or Codex as the agent."""

import time
from pathlib import Path

from seasoned.base.spool import spooled_files
from seasoned.base.text import clip
from seasoned.hosts.headless import SHARE_BEFORE_THE_LAST_REQUEST, Attachments, Headless, Report
from seasoned.llm.budget import Cost
from seasoned.replay import outside
from seasoned.replay.homes import BIN
from seasoned.replay.recording import MISSES
from seasoned.replay.runs import Needs, Run, Stage, count_steps
from seasoned.store.settings import ReplaySettings
from seasoned.workspace.process import Ran
from seasoned.workspace.stopping import StopWhen
from seasoned.workspace.toolchains import clean_environment, installation, toolchain_folders

PATIENCE_SECONDS = 90  # with a fault that does not pass: offline, Codex would wait for the network for ever


class HostAgent:
    def __init__(self, host: Headless, limits: ReplaySettings) -> None:
        self._host = host
        self.identity = f"{host.name} {host.model or 'default'}"
        self.on_subscription = host.on_subscription
        self.most = Cost(limits.max_usd if host.reports_dollars else 0.0, limits.max_tokens, 1)
        installed = [host.program, *map(str, installation(Path(host.program).resolve().parent))]
        self.needs = Needs(readable=installed, removed=list(host.project_settings))

    def work(self, stage: Stage) -> Run:
        host, limits, folder = self._host, stage.request.settings.replay, stage.home / "host"
        folder.mkdir()
        host.own_folder.mkdir(exist_ok=True)
        launch = host.replay(folder, self._attachments(stage), limits)

        last_well = time.monotonic()

        def must_end() -> bool:
            nonlocal last_well
            report = self._report(stage, folder)
            last_well = last_well if report.fault else time.monotonic()
            given_up = time.monotonic() - last_well > PATIENCE_SECONDS
            return given_up or _is_capped(report, limits) or stage.stop.is_set() or (stage.home / MISSES).exists()

        ran = stage.workspace.run_agent(
            launch.writing_to(folder),
            stdin=stage.request.case.task,
            timeout=limits.timeout,
            env=outside.environment(stage) | launch.env,
            stop=StopWhen(must_end, 0.2),
            writable=[stage.home, host.own_folder],
        )
        report = self._report(stage, folder)
        run = outside.observed(stage, report.message)
        run.steps, run.tokens, run.rate_limited = report.steps, report.tokens, report.rate_limited
        run.usd = report.dollars(self.most.usd)
        cause = _fault(report, ran) or ("" if spooled_files(stage.home) else "it did not run the arm's hooks")
        return run.spoiled(f"{host.name} gave no evidence: {clip(cause, 1000).strip()}") if cause else run

    def _report(self, stage: Stage, folder: Path) -> Report:
        """Codex's own account leaves out a command that its sandbox refused, and its hooks a patch that failed."""
        report = self._host.report(folder)
        report.steps = max(report.steps, count_steps(outside.steps_so_far(stage.home)))
        return report

    def _attachments(self, stage: Stage) -> Attachments:
        """The host's own sandbox is asked to show its commands what ours would."""
        root, variables = Path(stage.workspace.root), clean_environment()
        user_home, own_folder = Path.home().resolve(), self._host.own_folder.resolve()
        hidden = [user_home] if own_folder.is_relative_to(user_home) else [user_home, own_folder]
        environments = [marker.parent for marker in root.glob("*/pyvenv.cfg")]
        wanted = [*toolchain_folders(variables["PATH"], environments), *stage.readable, *map(Path, self.needs.readable)]
        present = {folder.resolve() for folder in wanted if folder.exists()}
        return Attachments(
            servers=outside.servers(stage),
            hook=str(stage.home / BIN / "seasoned-hook"),
            root=str(root),
            hidden=list(map(str, hidden)),
            visible=[
                str(folder)
                for folder in sorted(present)
                if any(place in folder.parents for place in hidden) and not folder.is_relative_to(root)
            ],
            variables=list(variables),
        )


def _is_capped(report: Report, limits: ReplaySettings) -> bool:
    return report.steps > limits.max_steps or report.tokens > limits.max_tokens * SHARE_BEFORE_THE_LAST_REQUEST


def _fault(report: Report, ran: Ran) -> str:
    """Reaching a limit is an ordinary end, unless the time went on waiting for the model."""
    if report.fault or report.ended:
        return report.fault
    if ran.timed_out or ran.stopped:
        return "" if report.tokens or report.steps else "its model never answered"
    return f"it exited with {ran.exit_code}: {ran.output}"
