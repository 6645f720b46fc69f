"""Gives lessons the triggers that pass their backtest, and finds the written rules that were not kept."""

import posixpath
from collections import Counter
from itertools import islice

from seasoned.base.display import one_line
from seasoned.checks.invocation import SOURCE_FILE
from seasoned.lessons.backtest import RIGHT_BEFORE_A_CALL, backtest, each_time_due, times_spoken
from seasoned.lessons.instructions import Instructions
from seasoned.lessons.lesson import Lesson, Sighting, spread
from seasoned.lessons.past import Past
from seasoned.lessons.rule_triggers import dues_in_rule
from seasoned.lessons.stored import IN_USERS_WORDS
from seasoned.store.trigger import MAX_TRIGGERS, Trigger

FEWEST_CONVERSATIONS = 2  # and one more for a form with further words, which may be those of one task
USUAL_SHARE = 0.05
LONGEST_WRITTEN_RULE = 400
MOST_WRITTEN_RULES = 100  # with a trigger; each costs a pass over the history


def add_triggers(past: Past, lessons: list[Lesson]) -> None:
    for lesson in lessons:
        origins = {each.moment for each in lesson.sightings}
        if lesson.kind in IN_USERS_WORDS:  # a rule may be stated before any mistake, so it has no origins to catch
            dues, origins = dues_in_rule(lesson.text), set()
        elif any(due.unquoted_glob for due in lesson.possible_dues):
            # These forms fail for certain in that shell, so it is enough that one of them is on record.
            dues = lesson.possible_dues
            origins = origins & {each[:2] for each in times_spoken(past, dues)} or origins
        elif lesson.kind == "failure":
            dues = _foretelling(past, lesson.possible_dues, origins)
        else:
            dues = [_for_its_files(past, due, lesson) for due in lesson.possible_dues]
        if dues and backtest(past, dues, origins, is_rule=lesson.kind in (*IN_USERS_WORDS, "check")).passes:
            lesson.due = dues


def _foretelling(past: Past, forms: list[Trigger], failed: set[tuple[str, float]]) -> list[Trigger]:
    """The forms that nearly always met this very failure, each in conversations that the others miss."""
    chosen, caught = [], set[tuple[str, float]]()
    failures = past.only(failed) if forms else past
    for due in forms:  # a pass over all history is slow, so it comes last and ends as soon as the form is ruled out
        right = {each[:2] for each in each_time_due(failures, due)}
        if len({conversation for conversation, _ in right - caught}) < FEWEST_CONVERSATIONS + bool(due.having):
            continue
        needless = (each for each in each_time_due(past, due) if each[:2] not in failed)
        allowed = int(len(right) / RIGHT_BEFORE_A_CALL + 1e-9) - len(right)
        if next(islice(needless, allowed, None), None) is None:
            chosen.append(due)
            caught |= right
    return chosen[:MAX_TRIGGERS]


def _for_its_files(past: Past, due: Trigger, lesson: Lesson) -> Trigger:
    """A finish trigger for only the kinds of source file that were worked on where the lesson came up."""
    conversations = set(lesson.conversations)
    changed = [path for turn, paths in past.finishes if turn.conversation in conversations for path in paths]
    endings = Counter(posixpath.splitext(path)[1] for path in changed if SOURCE_FILE.search(path))
    usual = sorted(f"*{ending}" for ending, times in endings.items() if times >= USUAL_SHARE * endings.total())
    return due.model_copy(update={"if_changed": usual or due.if_changed})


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
        is_habit = spread(spoken) >= (2 if all(due.at == "finish" for due in dues) else 1)
        if (is_habit or again) and backtest(past, dues, is_rule=True).passes:
            sightings = spoken + [sighting for each in again for sighting in each.sightings]
            lessons.append(Lesson("instruction", rule, f"{rule} (from {name})", sightings, due=dues))
    return lessons
