"""Gives lessons the triggers that pass their backtest, and finds the written rules that were not kept."""

from seasoned.base.display import one_line
from seasoned.lessons.backtest import RIGHT_BEFORE_A_CALL, backtest, times_spoken
from seasoned.lessons.instructions import Instructions
from seasoned.lessons.lesson import Lesson, Sighting, spread
from seasoned.lessons.past import Past
from seasoned.lessons.rule_triggers import dues_in_rule
from seasoned.lessons.stored import IN_USERS_WORDS
from seasoned.store.records import MAX_DUES, Due

LONGEST_WRITTEN_RULE = 400
MOST_WRITTEN_RULES = 100  # with a trigger; each costs a pass over the history


def add_triggers(past: Past, lessons: list[Lesson]) -> None:
    for lesson in lessons:
        is_rule, origins = lesson.kind in IN_USERS_WORDS, [each.moment for each in lesson.sightings]
        dues = lesson.possible_dues or (dues_in_rule(lesson.text) if is_rule else [])
        if lesson.kind == "failure":
            dues = _foreseeing(past, dues, set(origins))
        # A user may state a rule before any mistake, so its trigger need not have been due then.
        if dues and backtest(past, dues, () if is_rule else origins, is_rule).passes:
            lesson.due = dues


def _foreseeing(past: Past, forms: list[Due], failed: set[tuple[str, float]]) -> list[Due]:
    """The forms that nearly always met this very failure, and each in a conversation that the others miss."""
    chosen, caught = [], set[tuple[str, float]]()
    for due in forms:
        spoken = {each[:2] for each in times_spoken(past, [due])}
        new = (spoken & failed) - caught
        is_telling = len(spoken & failed) >= RIGHT_BEFORE_A_CALL * len(spoken)
        if is_telling and len({conversation for conversation, _ in new}) >= 2:
            chosen.append(due)
            caught |= new
    return chosen[:MAX_DUES]


def broken_instructions(past: Past, instructions: Instructions, repeated: list[Lesson]) -> list[Lesson]:
    """The rules in instruction files that the agent broke or the user `repeated`, if a trigger can enforce them."""
    said_again: dict[str, list[Lesson]] = {}
    for lesson in repeated:
        if found := instructions.saying(lesson):
            said_again.setdefault(found[1], []).append(lesson)
    written = [(name, rule) for name, rule in instructions.items if len(rule) <= LONGEST_WRITTEN_RULE]
    lessons: list[Lesson] = []
    for name, rule in written:
        again = [each for passage, found in said_again.items() if passage in rule for each in found]
        dues = dues_in_rule(rule) or next((each.due for each in again if each.due), [])
        if not dues or any(dues == each.due for each in lessons) or len(lessons) >= MOST_WRITTEN_RULES:
            continue
        spoken = [Sighting(each.conversation, each.time, one_line(each.subject)) for each in times_spoken(past, dues)]
        is_habit = spread(spoken) >= (2 if all(due.before == "finish" for due in dues) else 1)
        if (is_habit or again) and backtest(past, dues, is_rule=True).passes:
            sightings = spoken + [sighting for each in again for sighting in each.sightings]
            lessons.append(Lesson("instruction", rule, f"{rule} (from {name})", sightings, due=dues))
    return lessons
