"""Prints what a lesson rests on: its source, its quotations, its probes and its replays."""

from seasoned.base.display import ORIGINS, count, date_of, dollars, one_line
from seasoned.base.errors import SeasonedError
from seasoned.cli.printing import LABEL_WIDTH, say, say_field, screen_width
from seasoned.memory.quotations import quoted
from seasoned.memory.store.records import Candidate, Citation, DecisionRecord
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import (
    STATED_INTENT,
    probe_tally,
    probed_moments,
    replayed_cases,
    source_episodes,
    tally,
    what_was_tried,
)

SHOWN_SOURCES, LONGEST_QUOTATION = 5, 400
MOMENTS_AROUND = 8


def numbered_citations(scope: Scope, name: str) -> list[Citation]:
    return [place for kind in quoted(scope, name) for place in kind.places]


def print_quotations(scope: Scope, name: str, most: int | None = None) -> None:
    """Each text once, with the number and date of each place. `most` limits the texts of a kind, and their dates."""
    kinds = quoted(scope, name)
    numbers = {place.id: number for number, place in enumerate((at for kind in kinds for at in kind.places), 1)}
    for kind in kinds:
        say(f"{kind.heading}.", "bold")
        if most and kind.kind == "used" and kinds[1:]:
            continue
        for each in kind.quotations[:most]:
            dates = " ".join(f"{date_of(at.time)}[{numbers[at.id]}]" for at in each.places[:most])
            say_field("", f"“{one_line(each.text, LONGEST_QUOTATION)}” " * bool(each.text) + dates)
    if kinds:
        every = " Without --quote, it lists them all." * bool(most)
        say(f"`seasoned why {name} --quote N` shows the conversation at [N].{every}", "dim")


def print_place(scope: Scope, name: str, number: int) -> None:
    """The conversation around one quotation."""
    from seasoned.history.places import GONE, place_at

    citations = numbered_citations(scope, name)
    if number > len(citations):
        raise SeasonedError(f"It has {count(len(citations), 'quotation')}. `seasoned why {name}` numbers them.")
    cited = citations[number - 1]
    if not (place := place_at(scope, cited.conversation, cited.time, cited.kind)):
        raise SeasonedError(GONE)
    say(f"Conversation {place.conversation}, {date_of(cited.time)}", "bold")
    moments, start = place.thread.moments, max(place.at - MOMENTS_AROUND, 0)
    request = [each for each in moments[:start] if each.kind == "user"][-1:]
    for moment in [*request, *moments[start : place.at + MOMENTS_AROUND + 1]]:
        label = {"user": "You", "reply": "Agent"}.get(moment.kind, moment.kind)
        text = moment.text if moment.kind in ("user", "reply") else _fitted(moment.text or moment.tool)
        is_cited = moment is place.moment
        say_field(f"> {label}" if is_cited else label, text, "bold" if is_cited else None)
        say_field("", " ".join(moment.errors) * moment.failed, "red")
        say_field("", "…" * any(moment is each for each in request), "dim")


def print_tried(scope: Scope, decision: DecisionRecord) -> None:
    if decision.probes:
        print_probes(scope, decision)
    if decision.trials_with:
        print_trials(scope, decision)


def print_probes(scope: Scope, decision: DecisionRecord) -> None:
    """For each telling moment: the agent's stated steps without the lesson and with it, and what really came next."""
    cost = f"{count(len(decision.probes), 'probe')}, {count(decision.tokens, 'token')}, {dollars(decision.usd)}"
    say_field("Probes", f"{what_was_tried(scope, decision)} ({cost}). {STATED_INTENT}")
    moments = [each for each in probed_moments(scope, decision) if each["with"]]
    for moment in (each for each in moments if each["is_telling"]):
        say()
        style = {"worse": "red", "better": "green"}.get(moment["change"])
        say_field("Moment", f"You had said “{moment['situation']}”", style)
        for side in ("without", "with"):
            steps = moment[side][0]["action"] if moment[side] else ""
            say_field(side.title(), f"{steps} ({probe_tally(moment, side)})")
        say_field("Really", moment["recorded"])
    if calm := sum(not each["is_telling"] for each in moments):
        say()
        say_field("Guards", f"At {count(calm, 'moment')} where all had gone well, the lesson did no harm.")


def print_source(scope: Scope, candidate: Candidate) -> None:
    say_field("Why", candidate.rationale)
    say_field("Source", ORIGINS[candidate.origin])
    say_field("Symptoms", "; ".join(candidate.symptoms))
    episodes = source_episodes(scope, candidate)
    for episode in episodes[:SHOWN_SOURCES]:
        verdict = "" if episode["verdict"] == "unknown" else f" {episode['verdict']}"
        say_field("Episode", _fitted(f"{episode['id']}{verdict}: {episode['task']}"))
    if len(episodes) > SHOWN_SOURCES:
        say_field("", f"and {len(episodes) - SHOWN_SOURCES} more")
    if rerun := candidate.rerun:
        say_field("Failed", rerun.failing)
        say_field("Worked", " && ".join(filter(None, [rerun.prepare, rerun.working])))


def print_trials(scope: Scope, decision: DecisionRecord) -> None:
    cost = f"{count(decision.runs, 'new replay')}, {count(decision.tokens, 'token')}, {dollars(decision.usd)}"
    say_field("Replays", f"{len(decision.fixed)} fixed, {len(decision.broken)} broken; {cost}")
    for case in replayed_cases(scope, decision):
        sides = " -> ".join(tally(case[side]) for side in ("without", "with"))
        style = "red" if case["id"] in decision.broken else "green" if case["id"] in decision.fixed else None
        say_field("", _fitted(f"{case['role']} {sides}: {case['task']}"), style)


def _fitted(text: str) -> str:
    return one_line(text, min(screen_width(), 160) - LABEL_WIDTH)
