"""Offers a coding agent's own command line as the model, and has a model take part in a scan."""

import shutil
from typing import TYPE_CHECKING

import click

from seasoned.base.display import count, plain
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.cli.printing import progress, say_aside

if TYPE_CHECKING:
    from seasoned.store.store import Scope

HOSTS = {"claude-code": ("claude", "Claude Code"), "codex": ("codex", "Codex")}
DECLINED_FACT = "model_declined"


def offer_host_model(scope: "Scope") -> bool:
    """Ask once whether to use an installed agent as the model. Returns whether that was switched on."""
    from seasoned.hosts.estimate import estimate_call
    from seasoned.reflect.backlog import PROMPT_BYTES
    from seasoned.reflect.critic import reading_room
    from seasoned.store.settings_edit import set_value

    host = next((name for name, (program, _) in HOSTS.items() if shutil.which(program)), None)
    if not host or scope.settings.model.names() or scope.store.fact(EVERYWHERE, DECLINED_FACT):
        return False
    try:
        one = estimate_call(scope.settings, f"host:{host}", reading_room(scope) + PROMPT_BYTES)
    except SeasonedError:
        return False
    budget = scope.settings.budget
    question = (
        f"\nA model finds lessons that counting cannot. It is sent parts of your conversations, with secrets redacted. "
        f"Each task that it reads takes {_cost(one.tokens, one.usd, one.on_subscription)}, and Seasoned stops at "
        f"${budget.usd:g} or {budget.tokens:,} tokens a day. Use {HOSTS[host][1]} for that?"
    )
    if not click.confirm(plain(question), default=False):
        scope.store.set_fact(EVERYWHERE, DECLINED_FACT, True)
        say_aside(f"You will not be asked again. To switch it on later: seasoned config set model.name host:{host}")
        return False
    set_value("model.name", [f"host:{host}"])
    return True


def scan_with_model(scope: "Scope") -> None:
    """Show the estimate, and have the configured model read the most telling conversations."""
    from seasoned.llm.budget import spent_today
    from seasoned.reflect.backlog import plan_reading, read_backlog
    from seasoned.worker.backends import Backends

    backends = Backends(scope)
    critic, pooler = backends.model("critic", "scan"), backends.model("proposer", "scan")
    if not critic or not pooler:
        return None
    try:
        plan = plan_reading(scope, critic.name)
    except SeasonedError as error:
        return say_aside(f"warning: no model read your conversations. {error}", "yellow")
    if plan.conversations:
        cost = _cost(plan.tokens, plan.usd, plan.on_subscription)
        say_aside(f"{critic.name} reads the {count(len(plan.conversations), 'most telling conversation')}: {cost}.")
    before = spent_today(scope.store)
    with progress("Reading with the model") as on_progress:
        pooled = read_backlog(scope, plan, critic, pooler, on_progress)
    for problem in pooled.problems:
        say_aside(f"warning: {problem}", "yellow")
    if (spent := spent_today(scope.store)) != before:
        used = f"{spent.tokens - before.tokens:,} tokens and ${spent.usd - before.usd:.2f}"
        say_aside(f"That took {used}. A later scan reads on, within the daily budget.")
    return None


def _cost(tokens: int, usd: float | None, on_subscription: bool) -> str:
    price = "at an unknown price" if usd is None else f"${usd:.2f} at list prices"
    return f"about {round(tokens, -3):,} tokens ({price}{', from your plan' if on_subscription else ''})"
