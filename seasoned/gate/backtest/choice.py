"""Chooses a lesson's triggers from those that a model suggested, by how each would have fared."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from seasoned.gate.backtest.past import Past
from seasoned.gate.backtest.run import FEW, Backtest, Incident, backtest, span_of
from seasoned.memory.store.trigger import MAX_TRIGGERS, Trigger

STOPS_A_CONVERSATION = 1  # on average; a lesson that stops the agent more often is offered without its trigger
NEARLY_AS_MANY = 0.5  # of the origins that the best option comes before, a quieter one must too
HANDING_OVER = (("git push", "gh pr create"), ("git commit",))


class Option(NamedTuple):
    triggers: list[Trigger]
    result: Backtest
    is_rare: bool


def quietest(past: Past, options: Sequence[Sequence[Trigger]], origins: Iterable[Incident]) -> list[Trigger]:
    """Of the suggested triggers and their later variants, those that speak least and still come before the origins.

    Empty if none passes. A prohibition that was never broken has nothing to come before, and is kept.
    """
    origins = list(origins)
    spans = [span for origin in origins if (span := span_of(past, *origin))]
    is_rule = not spans or any(start < end for _, start, end in spans)  # the user said it; it is not only an error
    # Where the user never asked and nothing failed, a habit is no reason to stop the agent.
    most_stops = max(FEW, STOPS_A_CONVERSATION * past.conversations if origins else 0)

    def tried(triggers: list[Trigger]) -> Option:
        stops = any(each.stops for each in triggers)
        result = backtest(past, triggers, origins, is_rule or not stops)
        return Option(triggers, result, not stops or result.spoke <= most_stops)

    suggested = list(map(tried, _with_files_joined([list(option) for option in options if option])))
    variants = [tried(variant) for option in suggested for variant in _variants(option.triggers)]
    if not (best := _best(suggested, variants, is_rule)):
        return []
    for option in suggested:
        whole = best.triggers + [each for each in option.triggers if each not in best.triggers]
        if len(best.triggers) < len(whole) <= MAX_TRIGGERS and _are_parts_of_one(best, option, both := tried(whole)):
            best = both
    return best.triggers


def _best(suggested: list[Option], variants: list[Option], is_rule: bool) -> Option | None:
    passing = list(filter(_is_worth_it, suggested + variants))
    if most := max((each.result.caught for each in passing), default=0):
        timely = [each for each in passing if each.result.caught >= NEARLY_AS_MANY * most]
        return min(timely, key=lambda each: (each.result.spoke, -each.result.caught))
    # No work is on record before any origin, so nothing speaks for a variant.
    if unproven := [each for each in passing if each in suggested and each.result.spoke]:
        return min(unproven, key=lambda each: each.result.spoke)
    never_due = (each for each in suggested if is_rule and not each.result.spoke)
    return next((each for each in never_due if all(trigger.stops for trigger in each.triggers)), None)


def _is_worth_it(option: Option) -> bool:
    """A lesson at a file leaves the briefing, so it must come in time more often than not."""
    is_in_time = 2 * option.result.caught > option.result.origins or all(each.at != "file" for each in option.triggers)
    return option.result.passes and option.is_rare and is_in_time


def _are_parts_of_one(best: Option, other: Option, both: Option) -> bool:
    """Whether the other is no alternative to the best, but more of the same lesson.

    One cause shows in several errors, a command can need two checks, and a prohibition can hold in several places.
    """
    if all(each.error for each in both.triggers):
        return other.result.passes and bool(other.result.caught)
    kinds = {(each.at, bool(each.require)) for each in both.triggers}
    if len(kinds) > 1 or not both.triggers[0].stops or not both.is_rare or both.result.fault == "noisy":
        return False
    if both.triggers[0].require:
        return not any(one.require == two.require for one in best.triggers for two in other.triggers)
    return both.result.spoke == best.result.spoke + other.result.spoke  # neither is only a wider form of the other


def _with_files_joined(options: list[list[Trigger]]) -> list[list[Trigger]]:
    """A lesson at a file is shown nowhere else, so it must come at every file that it is about."""
    at_files = [option for option in options if all(each.at == "file" for each in option)]
    joined = [each for option in at_files for each in option][:MAX_TRIGGERS]
    return [joined] * bool(joined) + [option for option in options if option not in at_files]


def _variants(option: list[Trigger]) -> Iterator[list[Trigger]]:
    """A check can wait until the work is committed or leaves the machine. A command's last word may be only a start."""
    if len(option) == 1 and option[0].command.endswith((":", "/", "-", "_")):
        yield [option[0].model_copy(update={"command": f"{option[0].command}*"})]
    checks = [each for each in option if each.at == "finish" and each.require]
    for commands in HANDING_OVER if checks else ():
        later = [
            each.model_copy(update={"at": "command", "command": command}) for each in checks for command in commands
        ]
        if len(variant := [each for each in option if each not in checks] + later) <= MAX_TRIGGERS:
            yield variant
