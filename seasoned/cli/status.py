"""`seasoned status`: sums up a project on one screen."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import click

from seasoned.base.display import ago, count, one_line, wrapped
from seasoned.cli.options import chosen_project, json_option, project_option
from seasoned.cli.printing import LABEL_WIDTH, print_json, styled

Facts = dict[str, Any]

SCREEN_LINES = 22  # of 24, with the title above and the prompt below
WIDEST = 110


class StatusRow(NamedTuple):
    section: str
    text: str
    style: str | None = None
    whole: bool = False  # never cut to fit the screen


@click.command("status")
@json_option
@project_option
def status_command(as_json: bool, project: str | None) -> None:
    """See what was learned, what it cost and what to do next.

    This also shows whether memory helps. Long messages are cut to fit the screen; --json gives them in full.
    """
    from seasoned.dashboard.overview import overview
    from seasoned.memory.store.database import Database

    facts = overview(Database(), chosen_project(project))
    if as_json:
        print_json(facts)
        return
    width = min(max(shutil.get_terminal_size().columns, 40), WIDEST)
    state = " (paused)" if facts["paused"] else " (recording is off here)" if facts["switched_off"] else ""
    click.echo(styled(one_line(f"Seasoned in {Path(facts['project']['root']).name or '/'}{state}", width), "bold"))
    sections = (_learned, _waiting, _helps, _cost, _tasks, _hosts, _problems, _next)
    click.echo("\n".join(_fitted([row for section in sections for row in section(facts)], width - LABEL_WIDTH - 1)))


def decision_cost(estimate: Facts) -> str:
    parts = [count(estimate["runs"], "replay")]
    parts += [f"{_short(estimate['tokens'])} tokens"] if estimate["tokens"] else []
    parts += [f"${estimate['usd']:.2f}"] if estimate["usd"] else []
    if estimate["days"] is None:
        return f"Testing one lesson takes about {', '.join(parts)}, and the budget allows none."
    unmeasured = " or more (no replay has been priced yet)" if estimate["tokens"] is None else ""
    return f"Testing one lesson takes about {', '.join(parts)}: {count(estimate['days'], 'day')} of budget{unmeasured}."


def _fitted(rows: list[StatusRow], width: int) -> Iterator[str]:
    """Wrap the rows into lines, and shorten the tallest rows until everything fits the screen."""
    texts = [one_line(row.text, 1000) for row in rows]
    heights = [len(wrapped(text, width)) for text in texts]
    while sum(heights) > SCREEN_LINES and (
        tall := [n for n, row in enumerate(rows) if heights[n] > 1 and not row.whole]
    ):
        heights[max(tall, key=heights.__getitem__)] -= 1
    labelled = set()
    for row, text, height in zip(rows, texts, heights, strict=True):
        for line in wrapped(text, width, height):
            label = "" if row.section in labelled else row.section
            labelled.add(row.section)
            yield styled(label.ljust(LABEL_WIDTH), "dim") + styled(line, row.style)


def _learned(facts: Facts) -> Iterator[StatusRow]:
    learned = facts["learned"]
    kinds = ", ".join(count(number, kind) for kind, number in learned["kinds"].items())
    yield StatusRow("Learned", f"{kinds} ({_tally(learned['evidence'])})" if kinds else "Nothing yet.")
    if latest := learned["latest"]:
        yield StatusRow("Learned", f"Latest, {ago(latest['created'])}: {latest['text']}")
    if facts["started_afresh"]:
        yield StatusRow("Learned", facts["started_afresh"], "red", whole=True)
    if facts["adoptable"]:
        yield StatusRow("Learned", facts["adoptable"][0]["text"], "yellow", whole=True)
    if facts["notices"]:
        yield StatusRow("Learned", facts["notices"][-1], "yellow")


def _waiting(facts: Facts) -> Iterator[StatusRow]:
    waiting = facts["waiting"]
    quarantined = f" ({waiting['quarantined']:,} quarantined)" if waiting["quarantined"] else ""
    parts = {
        f"{count(waiting['review'], 'lesson')} for your review{quarantined}": waiting["review"],
        f"{waiting['gate']:,} being tested": waiting["gate"],
        count(jobs := sum(each["jobs"] for each in waiting["jobs"]), "learning job"): jobs,
        count(waiting["events"], "unprocessed event"): waiting["events"],
    }
    summary = ", ".join(part for part, number in parts.items() if number)
    yield StatusRow("Waiting", summary or "Nothing.", "bold" if waiting["review"] else None)
    if facts["resting"] or waiting["gate_reason"]:
        yield StatusRow("Waiting", facts["resting"] or waiting["gate_reason"])
    for held in waiting["jobs"][:1]:
        if held["cause"]:
            yield StatusRow("Waiting", f"{count(held['jobs'], 'job')}: {held['cause']}", "yellow")


def _helps(facts: Facts) -> Iterator[StatusRow]:
    for line in facts["helps"]["answer"]:
        yield StatusRow("Helping?", line["text"], "yellow" if line["topic"] in ("unreceived", "failing") else None)


def _cost(facts: Facts) -> Iterator[StatusRow]:
    today, recent, allowed = facts["cost"]["today"], facts["cost"]["recent"], facts["allowed"]
    budget, replaying = allowed["budget"], allowed["replay_agent"] != "off"
    reserved = facts["cost"]["reserved"]
    if any(today.values()) or any(reserved.values()) or any(recent.values()) or allowed["model"] or replaying:
        tokens = f"{_short(today['tokens'])} of {_short(budget['tokens'])} tokens"
        runs = f", {today['runs']:,} of {budget['runs']:,} replays" * bool(replaying or today["runs"])
        yield StatusRow("Cost", f"Today: ${today['usd']:.2f} of ${budget['usd']:.2f}, {tokens}{runs}")
        if any(reserved.values()):
            held = f"${reserved['usd']:.2f} and {_short(reserved['tokens'])} tokens"
            yield StatusRow("Cost", f"Reserved for work that has not ended: up to {held}")
    else:
        yield StatusRow("Cost", "Nothing.")
    if replaying:
        yield StatusRow("Cost", decision_cost(facts["decision"]))
    model = f"Model {allowed['model']}." if allowed["model"] else "No model reads new conversations."
    yield StatusRow("Setup", model + f" Replays by {allowed['replay_agent']}." * replaying)
    for warning in allowed["price_warnings"][:1]:
        yield StatusRow("Setup", warning, "yellow", whole=True)


def _tasks(facts: Facts) -> Iterator[StatusRow]:
    funnel, replaying = facts["funnel"], facts["allowed"]["replay_agent"] != "off"
    recorded, checked, admitted = funnel["episodes"], funnel["with_check"], funnel["admitted"]
    if not recorded and not funnel["cases"]:
        return
    sentences = [f"{recorded:,} recorded."]
    if checked or admitted:
        sentences.append(f"{checked:,} had a check, and {admitted:,} can be replayed.")
    elif recorded and replaying:
        sentences.append("None has a check result, so none can be replayed.")
    if funnel["cases"] != admitted:
        sentences.append(f"{count(funnel['cases'], 'case')} in all.")
    yield StatusRow("Tasks", " ".join(sentences))
    if funnel["lost"] and replaying:
        reasons = ", ".join(f"{reason} ({number:,})" for reason, number in funnel["lost"].items())
        yield StatusRow("Tasks", f"Not replayable: {reasons}")


def _hosts(facts: Facts) -> Iterator[StatusRow]:
    parts = []
    for host, health in facts["hosts"].items():
        captured = ago(health["last_capture"]) if health["last_capture"] else "never"
        parts.append(f"{host} {captured}" + (f" ({count(health['errors'], 'error')})" if health["errors"] else ""))
    if not facts["connected"]:
        yield StatusRow(
            "Agents", "None is connected. `seasoned init` connects your coding agent.", "yellow", whole=True
        )
    if parts or facts["connected"]:
        yield StatusRow(
            "Agents",
            f"Last recorded, in any project: {', '.join(parts)}" if parts else "Nothing has been recorded yet.",
            whole=True,
        )
    if erring := [(each["last_error_time"], host) for host, each in facts["hosts"].items() if each["errors"]]:
        moment, host = max(erring)
        yield StatusRow("Agents", f"{host}, {ago(moment)}: {facts['hosts'][host]['last_error']}", "red")


def _problems(facts: Facts) -> Iterator[StatusRow]:
    told = [each["cause"] for each in facts["waiting"]["jobs"][:1]]
    untold = [cause for cause in facts["causes"] if cause not in told]
    if crash := facts["crash"]:
        yield StatusRow(
            "Problems", f"The worker crashed {ago(crash['time'])}: {crash['cause']} (see {crash['log']})", "red"
        )
    if untold:
        yield StatusRow("Problems", (f"(1 of {len(untold)}) " if untold[1:] else "") + untold[0], "red")


def _next(facts: Facts) -> Iterator[StatusRow]:
    step = facts["next"]
    yield StatusRow(
        "Next", f"`{step['command']}`: {step['why']}." if step["command"] else step["why"], "bold cyan", True
    )


def _tally(numbers: dict[str, int]) -> str:
    return ", ".join(f"{number:,} {what}" for what, number in numbers.items())


def _short(number: int) -> str:
    return f"{number / 1e6:.3g}M" if number >= 999_500 else f"{number / 1e3:.3g}k" if number >= 1000 else str(number)
