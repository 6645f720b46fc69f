"""A host's own command line as a model, for people who have a subscription and no API key."""

import os
from collections.abc import Callable
from pathlib import Path

from pydantic import BaseModel

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import OWN_RUN_VARIABLE, is_paused
from seasoned.base.redact import redact, safe_clip
from seasoned.checks.sandbox.process import StopWhen, run_capped
from seasoned.checks.sandbox.scratch import scratch_folder
from seasoned.hosts.headless.claude_code import ClaudeCode
from seasoned.hosts.headless.codex import Codex
from seasoned.hosts.headless.running import OUTPUT, Headless, HostReport, Launch, ModelQuestion
from seasoned.llm.budget import PAUSED, BudgetError, Cost, reserve
from seasoned.llm.holds import paid_for_once, rate_limited, refuse_if_rate_limited
from seasoned.llm.model import (
    ANSWER_TOKENS,
    ContextTooSmallError,
    CutOffError,
    Message,
    ModelError,
    Reply,
    is_out_of_credit,
    out_of_credit,
    render,
)
from seasoned.llm.prices import Tariff, tariff_of
from seasoned.memory.store.settings import Settings
from seasoned.memory.store.store import Scope

HOSTS: dict[str, Callable[[str], Headless]] = {ClaudeCode.name: ClaudeCode, Codex.name: Codex}
RUNAWAY = 2  # times what was reserved: Codex has no cap on turns, and its model may go on calling tools
CHEAPER_BY = 2  # the model that a host really uses may cost this much less than the one that we price
TOO_LONG = ("prompt is too long", "context window", "context length")


def headless_host(name: str, model: str = "") -> Headless:
    if name not in HOSTS:
        raise SeasonedError(f"{name[:40]!r} cannot be run as a model. Use {' or '.join(f'host:{n}' for n in HOSTS)}.")
    return HOSTS[name](model)


def host_tariff(settings: Settings, host: Headless) -> Tariff:
    """A host's model may be a short name such as "haiku". One with no known price is priced as the host's usual one."""
    model = host.model.partition("[")[0]  # as in "opus[1m]"
    named, short, usual = (tariff_of(settings, name) for name in (model, f"claude-{model}-latest", host.usual_model))
    return (short if short.listed else named if named.known else usual)._replace(thinks=True)


def counts_dollars(host: Headless) -> bool:
    """Claude Code's are counted on a plan too, which may go on to bill extra usage."""
    return host.reports_dollars or not host.on_subscription


def dollars(report: HostReport, host: Headless, tariff: Tariff, most: float) -> float:
    """What a run cost. A host that reports dollars does so only at its end, so without those the most is assumed."""
    if report.usd is not None or not (report.tokens and counts_dollars(host)):
        return report.usd or 0.0
    if host.reports_dollars:
        return most
    return tariff.price.of(report.tokens - report.output_tokens, report.output_tokens, report.cached_tokens)


class HostModel:
    """`host` is "claude-code" or "codex", or with a model of the host's own, such as "claude-code/haiku"."""

    def __init__(self, scope: Scope, host: str, purpose: str) -> None:
        self.name, self._scope, self._host, self._purpose = f"host:{host}", scope, host, purpose

    def complete(
        self,
        messages: list[Message],
        *,
        tools: list[Message] | None = None,
        schema: type[BaseModel] | None = None,
        answer_tokens: int = ANSWER_TOKENS,
    ) -> Reply:
        if tools:
            raise ModelError(f"{self.name} cannot call tools. For replays, set `replay.agent` to the host itself.")
        scope, host = self._scope, self._find_host()
        refuse_if_rate_limited(scope.store, host.on_subscription)
        prompt = redact(render(__package__, "conversation", messages=messages))
        tariff = host_tariff(scope.settings, host)
        size = len(prompt.encode(errors="replace")) + host.own_bytes
        cap = tariff.output_cap(scope.settings, answer_tokens, size)
        most = tariff.most(size, cap, counts_dollars(host))
        system, form = render(__package__, "plain_model"), schema.model_json_schema() if schema else None
        question = ModelQuestion(system, prompt, form, cap, tariff.most(0, cap).usd / CHEAPER_BY)
        with paid_for_once(scope.store, host.name, host.model, cap, prompt), scratch_folder() as folder:
            launch = host.answer(folder, question)  # before the booking, since it may refuse
            with reserve(scope, self._purpose, most) as reservation:
                report = self._ask(host, launch, folder, most.tokens * RUNAWAY)
                reservation.cost = Cost(dollars(report, host, tariff, most.usd), report.tokens)
                if not (report.ended or report.fault) or (report.cut_off and not report.tokens):  # billed, but not told
                    reservation.cost = Cost(max(reservation.cost.usd, most.usd), max(report.tokens, most.tokens))
            reply = Reply(report.message, prompt_tokens=reservation.cost.tokens, usd=reservation.cost.usd)
            if report.cut_off:
                raise self._cut_off(host, cap, reply)
            if not report.ended:
                raise self._explained(report, host)
            return reply

    def _find_host(self) -> Headless:
        name, _, model = self._host.partition("/")
        try:
            return headless_host(name, model)
        except SeasonedError as error:
            raise ModelError(str(error)) from None

    def _ask(self, host: Headless, launch: Launch, folder: Path, most_tokens: int) -> HostReport:
        (folder / "empty").mkdir()

        def must_end() -> bool:
            so_far = host.report(folder)
            return is_paused() or so_far.tokens + so_far.cached_tokens > most_tokens

        ran = run_capped(
            launch.argv,
            folder / "empty",
            stdin=launch.stdin,
            env=os.environ | launch.env | {OWN_RUN_VARIABLE: "1"},
            timeout=self._scope.settings.model.timeout,
            stop=StopWhen(must_end, 0.5),
            stdout_apart=True,
        )
        (folder / OUTPUT).write_text(ran.stdout, encoding="utf-8")
        report = host.report(folder)
        if not (report.ended or report.fault or ran.timed_out or ran.stopped):
            report.fault = f"it exited with {ran.exit_code}: {ran.output}"
        return report

    def _cut_off(self, host: Headless, cap: int, paid: Reply) -> CutOffError:
        if host.name == Codex.name:  # it takes no cap, so this is the model's own
            return CutOffError(f"The answer of {self.name} passed its model's limit. Try another model.", paid=paid)
        return CutOffError.at_the_cap(self.name, cap, paid)

    def _explained(self, report: HostReport, host: Headless) -> SeasonedError:
        cause = safe_clip(report.fault, 300).strip().rstrip(".")
        if is_out_of_credit(report.fault):
            return out_of_credit(self.name, cause)
        if report.rate_limited:
            return rate_limited(self._scope.store, host.on_subscription, f"{self.name} is rate limited: {cause}")
        if is_paused():
            return BudgetError(PAUSED)
        if any(words in cause.lower() for words in TOO_LONG):
            return ContextTooSmallError(f"The prompt is too long for {self.name}. Lower `model.context_chars`.")
        if cause:
            return ModelError(f"{self.name} did not answer: {cause}. Start it yourself, and see that it is signed in.")
        return ModelError(f"{self.name} gave no answer within its limits. Raise `model.timeout`.")
