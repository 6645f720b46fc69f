"""A host's own command line as a model, for people who have a subscription and no API key."""

import os
from collections.abc import Callable

from pydantic import BaseModel

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import OWN_RUN_VARIABLE, is_paused
from seasoned.base.redact import redact, safe_clip
from seasoned.hosts.claude_code_headless import ClaudeCode
from seasoned.hosts.codex_headless import Codex
from seasoned.hosts.headless import Headless, HostReport, rate_limited, refuse_if_rate_limited
from seasoned.llm.budget import PAUSED, BudgetError, Cost, reserve
from seasoned.llm.model import ContextTooSmallError, Message, ModelError, Reply, render
from seasoned.llm.provider import BYTES_A_TOKEN
from seasoned.store.store import Scope
from seasoned.workspace.process import StopWhen, run_live
from seasoned.workspace.scratch import scratch_folder

HOSTS: dict[str, Callable[[str], Headless]] = {ClaudeCode.name: ClaudeCode, Codex.name: Codex}
HOST_TOKENS = 10_000  # what a host adds to a request by itself, and its thinking
TOO_LONG = ("prompt is too long", "context window", "context length")


def headless_host(name: str, model: str = "") -> Headless:
    if name not in HOSTS:
        raise SeasonedError(f"{name[:40]!r} cannot be run as a model. Use {' or '.join(f'host:{n}' for n in HOSTS)}.")
    return HOSTS[name](model)


class HostModel:
    """`host` is "claude-code" or "codex", or with a model of the host's own, such as "claude-code/haiku"."""

    def __init__(self, scope: Scope, host: str, purpose: str) -> None:
        self.name, self._scope, self._host, self._purpose = f"host:{host}", scope, host, purpose

    def complete(
        self, messages: list[Message], *, tools: list[Message] | None = None, schema: type[BaseModel] | None = None
    ) -> Reply:
        if tools:
            raise ModelError(f"{self.name} cannot call tools. For replays, set `replay.agent` to the host itself.")
        scope, host = self._scope, self._find_host()
        refuse_if_rate_limited(scope, host.on_subscription)
        prompt = redact(render(__package__, "conversation", messages=messages))
        tokens = len(prompt.encode(errors="replace")) // BYTES_A_TOKEN + scope.settings.model.max_output_tokens
        most = Cost(scope.settings.replay.max_usd if host.reports_dollars else 0.0, tokens + HOST_TOKENS)
        with reserve(scope, self._purpose, most) as reservation:
            report = self._ask(host, prompt, schema)
            if report.ended or report.fault:  # else it was cut off, and its request may still be billed
                reservation.cost = Cost(report.dollars(most.usd), report.tokens)
        if report.message and report.ended:
            return Reply(report.message, prompt_tokens=report.tokens, usd=reservation.cost.usd)
        raise self._explained(report, host)

    def _find_host(self) -> Headless:
        name, _, model = self._host.partition("/")
        try:
            return headless_host(name, model)
        except SeasonedError as error:
            raise ModelError(str(error)) from None

    def _ask(self, host: Headless, prompt: str, schema: type[BaseModel] | None) -> HostReport:
        settings = self._scope.settings
        with scratch_folder() as folder:
            system = render(__package__, "plain_model")
            launch = host.answer(folder, system, schema.model_json_schema() if schema else None, settings.replay)
            (folder / "empty").mkdir()
            ran = run_live(
                launch.writing_to(folder),
                folder / "empty",
                stdin=prompt,
                env=os.environ | launch.env | {OWN_RUN_VARIABLE: "1"},
                timeout=settings.model.timeout,
                stop=StopWhen(is_paused),
            )
            report = host.report(folder)
        if not (report.ended or report.fault or ran.timed_out or ran.stopped):
            report.fault = f"it exited with {ran.exit_code}: {ran.output}"
        return report

    def _explained(self, report: HostReport, host: Headless) -> SeasonedError:
        cause = safe_clip(report.fault, 300).strip().rstrip(".")
        if report.rate_limited:
            return rate_limited(self._scope, host.on_subscription, f"{self.name} is rate limited: {cause}")
        if is_paused():
            return BudgetError(PAUSED)
        if any(words in cause.lower() for words in TOO_LONG):
            return ContextTooSmallError(f"The prompt is too long for {self.name}. Lower `model.context_chars`.")
        if cause:
            return ModelError(f"{self.name} did not answer: {cause}. Start it yourself, and see that it is signed in.")
        return ModelError(f"{self.name} gave no answer within its limits. Raise `model.timeout` or `replay.max_usd`.")
