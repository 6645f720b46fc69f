"""The user's own Claude Code or Codex as the agent."""

from pathlib import Path

from seasoned.gate.replay import outside
from seasoned.gate.replay.homes import BIN
from seasoned.gate.replay.recording import MISSES
from seasoned.gate.replay.runs import Needs, Run, Stage
from seasoned.hook.spool import spooled_files
from seasoned.hook.text import clip
from seasoned.hosts.headless import SHARE_BEFORE_THE_LAST_REQUEST, Attachments, Headless, Report
from seasoned.llm.budget import Cost
from seasoned.memory.settings import ReplaySettings
from seasoned.workspace.process import Ran
from seasoned.workspace.stopping import StopWhen
from seasoned.workspace.toolchains import clean_environment, toolchain_folders


class HostAgent:
    def __init__(self, host: Headless, limits: ReplaySettings) -> None:
        self._host = host
        self.identity = f"{host.name} {host.model or 'default'}"
        self.on_subscription = host.on_subscription
        self.most = Cost(limits.max_usd if host.reports_dollars else 0.0, limits.max_tokens, 1)
        self.needs = Needs(removed=list(host.project_settings))

    def work(self, stage: Stage) -> Run:
        host, limits, folder = self._host, stage.request.settings.replay, stage.home / "host"
        folder.mkdir()
        host.own_folder.mkdir(exist_ok=True)
        launch = host.replay(folder, self._attachments(stage), limits)

        def must_end() -> bool:
            report = host.report(folder)
            capped = (
                report.steps > limits.max_steps or report.tokens > limits.max_tokens * SHARE_BEFORE_THE_LAST_REQUEST
            )
            return capped or stage.stop.is_set() or (stage.home / MISSES).exists()

        ran = stage.workspace.run_agent(
            launch.writing_to(folder),
            stdin=stage.request.case.task,
            timeout=limits.timeout,
            env=outside.environment(stage) | launch.env,
            stop=StopWhen(must_end, 0.2),
            writable=[stage.home, host.own_folder],
        )
        report = host.report(folder)
        run = outside.observed(stage, report.message)
        run.steps, run.tokens, run.rate_limited = report.steps, report.tokens, report.rate_limited
        run.usd = report.dollars(self.most.usd)
        cause = _fault(report, ran) or ("" if spooled_files(stage.home) else "it did not run the arm's hooks")
        return run.spoiled(f"{host.name} gave no evidence: {clip(cause, 1000).strip()}") if cause else run

    def _attachments(self, stage: Stage) -> Attachments:
        variables, private = clean_environment(), [Path.home().resolve(), self._host.own_folder.resolve()]
        wanted = [*toolchain_folders(variables["PATH"]), *stage.readable]
        return Attachments(
            servers=outside.servers(stage),
            hook=str(stage.home / BIN / "seasoned-hook"),
            root=stage.workspace.root,
            hidden=[str(folder) for folder in private],
            visible=[
                str(folder.resolve())
                for folder in wanted
                if folder.exists()
                and any(map(folder.resolve().is_relative_to, private))
                and not folder.resolve().is_relative_to(stage.workspace.root)
            ],
            variables=list(variables),
        )


def _fault(report: Report, ran: Ran) -> str:
    """Reaching a limit is an ordinary end, unless the time went on waiting for the model."""
    if report.fault or report.ended:
        return report.fault
    if ran.timed_out or ran.stopped:
        return "" if report.tokens or report.steps else "its model never answered"
    return f"it exited with {ran.exit_code}: {ran.output}"
