"""Prints a found lesson with its evidence, and what a scan counted."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from seasoned.base.display import count, date_of, one_line, plain
from seasoned.base.error_lines import is_setup_error
from seasoned.cli.printing import INDENT, say, say_indented, screen_width
from seasoned.gate.backtest.report import TriggerReports
from seasoned.gate.dossier import Dossier
from seasoned.gate.inbox import outdated, warning
from seasoned.memory.quotations import how_often, quoted
from seasoned.memory.releases import retired_by
from seasoned.memory.store.records import Candidate, Citation
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import candidate_text

if TYPE_CHECKING:
    from seasoned.reflect.digest import Material
    from seasoned.reflect.found import FoundLesson

SHOWN_QUOTES, LONGEST_QUOTE, SHOWN_COUNTS = 2, 160, 8


def dossier_of(scope: Scope, candidate: Candidate) -> Dossier:
    """All that one command shows share their trigger reports, so that the history is loaded once."""
    return Dossier(scope, candidate, click.get_current_context().meta.setdefault("triggers", TriggerReports(scope)))


def print_lesson(scope: Scope, label: str, lesson: "FoundLesson", with_id: bool) -> None:
    candidate = lesson.candidate
    say()
    for line in plain(candidate_text(scope, candidate)).splitlines():
        say_indented(line, "bold", label)
        label = ""
    personal = " It is about you or this machine." * candidate.personal
    say_indented(how_often(quoted(scope, candidate.subject)) + personal, "dim")
    for each in _telling(lesson.quotes):
        say_indented(f"{date_of(each.time)} “{one_line(each.quotation, LONGEST_QUOTE)}”", "dim")
    if lesson.live:
        say_indented(f"In use [{lesson.live.evidence}]", "green")
        if offer := trigger_offer(scope, candidate):
            _say_trigger(scope, offer, "Offered trigger")
            say_indented(f"id {offer.id}" * with_id, "dim")
        return
    if candidate.found_as == "instruction":
        say_indented(candidate.rationale, "yellow")
    _say_trigger(scope, candidate, "Trigger")
    for old in retired_by(scope.store, candidate):
        say_indented(f"It replaces: {old.body}", "yellow")
    if candidate.state == "quarantined":
        say_indented(f"QUARANTINED. {candidate.reason}", "bold red")
    else:
        say_indented(warning(candidate), "yellow")
    say_indented(f"id {candidate.id}" * with_id, "dim")


def described(scope: Scope, lesson: "FoundLesson") -> dict[str, Any]:
    candidate, quotes = lesson.candidate, lesson.quotes
    return {
        "id": candidate.id,
        "text": candidate_text(scope, candidate),
        "conversations": lesson.conversations,
        "quotes": [each.model_dump(include={"conversation", "text", "time", "kind"}) for each in quotes if each.text],
        "state": "released" if lesson.live else "waiting",
        "kind": candidate.found_as,
        "personal": candidate.personal,
        "name": candidate.subject,
        "quote": next((one_line(each.quotation, LONGEST_QUOTE) for each in _telling(quotes)), ""),
        "first": quotes[0].time if quotes else None,
        "last": quotes[-1].time if quotes else None,
        "replaces": candidate.replaces,
        "note": candidate.rationale,
        "reason": candidate.reason,
        "reason_code": candidate.reason_code,
        "triggers": [each.model_dump() for each in candidate.memory.triggers] if candidate.memory else [],
    }


def print_counts(material: "Material") -> None:
    """All that a program can know with no model. None of it is called a rule."""
    from seasoned.reflect.items import SAID

    errors = [each for each in material.errors if is_setup_error(each.text)] or material.errors
    for heading, items in (
        ("Kinds of error that came back, each with one example:", errors),
        ("Typed again and again:", material.items.recurring(SAID)),
    ):
        if items:
            say(f"\n{heading}", "bold")
        for item in items[:SHOWN_COUNTS]:
            often = count(len(item.conversations), "conversation")
            say(f"{INDENT}{often:>17}  {one_line(item.text, min(max(screen_width(), 60), 200) - 25)}")


def trigger_offer(scope: Scope, candidate: Candidate) -> Candidate | None:
    """The waiting offer of a trigger for a lesson that is in use."""
    offers = scope.store.candidates.having(project=scope.project.id, state="review", reason_code="trigger-offered")
    return next((each for each in offers if each.subject == candidate.subject and not outdated(scope, each)), None)


def _telling(quotes: Sequence[Citation]) -> list[Citation]:
    """The clearest different quotations, with those first that fit on a line."""
    different = {each.quotation: each for each in quotes if each.text}.values()
    ranked = sorted(different, key=lambda each: (len(each.quotation) <= LONGEST_QUOTE, -each.rank, each.time))
    return ranked[: -SHOWN_QUOTES - 1 : -1]


def _say_trigger(scope: Scope, candidate: Candidate, label: str) -> None:
    if trigger := dossier_of(scope, candidate).trigger:
        say_indented(f"{label}: {trigger['when']} {trigger['result']}", "yellow")
