"""Has the configured model read for `seasoned scan`, and offers a coding agent's own command line as that model."""

import shutil

import click

from seasoned.base.display import count, one_line, plain
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import EVERYWHERE
from seasoned.cli.printing import console, say_aside
from seasoned.hosts.headless.estimate import estimate_call
from seasoned.llm.budget import spent_today
from seasoned.llm.prices import ASSUMED_IN_WORDS
from seasoned.memory.store.settings import load_settings
from seasoned.memory.store.settings_edit import set_value
from seasoned.memory.store.store import Scope
from seasoned.reflect.digest import ROOM, Digest, Material, write_digest
from seasoned.reflect.reading import ANSWER_TOKENS, read_with, unread

PROGRAMS = {"claude-code": ("claude", "Claude Code"), "codex": ("codex", "Codex")}
DECLINED_FACT = "model_declined"


def read_with_a_model(material: Material, may_ask: bool) -> None:
    """Say what each call is likely to cost before it is made, and afterwards what it did cost."""
    from seasoned.worker.backends import Backends

    scope = material.scope
    if may_ask and unread(material) and offer_host_model(scope, material):
        scope.settings = load_settings()
    if not (model := Backends(scope).model("critic", "scan")):
        return
    before = spent_today(scope.store)

    def announce(digest: Digest) -> None:
        cost = _cost(scope, model.name, len(digest.prompt.encode()))
        say_aside(f"{model.name} reads {count(digest.conversations, 'conversation')}: {cost}.")

    try:
        with console(stderr=True).status("Reading with the model"):
            uncited = read_with(material, model, announce)
        for text in uncited:
            say_aside(f"warning: left out, as none of its citations exists: {one_line(text, 100)}", "yellow")
    except SeasonedError as error:
        say_aside(f"warning: {error}", "yellow")
    if (spent := spent_today(scope.store)) != before:
        say_aside(f"That took {spent.tokens - before.tokens:,} tokens and ${spent.usd - before.usd:.2f}.")


def offer_host_model(scope: Scope, material: Material | None = None) -> bool:
    """Ask once whether to use an installed agent as the model. Returns whether that was switched on."""
    host = next((name for name, (program, _) in PROGRAMS.items() if shutil.which(program)), None)
    if not host or scope.settings.model.names() or scope.store.fact(EVERYWHERE, DECLINED_FACT):
        return False
    try:
        cost = _cost(scope, f"host:{host}", len(write_digest(material).prompt.encode()) if material else ROOM)
    except SeasonedError:
        return False
    budget = scope.settings.budget
    question = (
        f"\nA model has to read your conversations to find the lessons. It is sent a digest with secrets redacted, "
        f"which takes {'up to ' * (not material)}{cost}. Seasoned then also reads and tests new lessons in "
        f"the background, and stops at ${budget.usd:g} or {budget.tokens:,} tokens a day. "
        f"Use {PROGRAMS[host][1]} for that?"
    )
    if not click.confirm(plain(question), default=False):
        scope.store.set_fact(EVERYWHERE, DECLINED_FACT, True)
        say_aside(f"You will not be asked again. To switch it on later: seasoned config set model.name host:{host}")
        return False
    set_value("model.name", [f"host:{host}"])
    return True


def _cost(scope: Scope, model: str, prompt_bytes: int) -> str:
    call = estimate_call(scope.settings, model, prompt_bytes, ANSWER_TOKENS)
    rate = f"will be booked, at {ASSUMED_IN_WORDS}, as its price is unknown" if call.is_assumed else "at list prices"
    price = f"${call.usd:.2f} {rate}"
    return f"about {round(call.tokens, -3):,} tokens ({price}{', from your plan' if call.on_subscription else ''})"
