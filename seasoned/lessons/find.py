"""All kinds of lesson in a project's history, best first, and one for each idea."""

from seasoned.lessons.facts import looked_up_commands, looked_up_values, places_pointed_out
from seasoned.lessons.failures import recurring_failures
from seasoned.lessons.follow_ups import forgotten_files, reported_checks
from seasoned.lessons.lesson import Lesson
from seasoned.lessons.moments import Thread
from seasoned.lessons.procedures import procedures
from seasoned.lessons.reminders import reminders
from seasoned.lessons.requests import standing_requests
from seasoned.lessons.rules import gist_of, stated_rules


def find_lessons(threads: list[Thread]) -> list[Lesson]:
    lessons = [
        *stated_rules(threads),
        *reported_checks(threads),
        *forgotten_files(threads),
        *standing_requests(threads),
        *reminders(threads),
        *recurring_failures(threads),
        *looked_up_commands(threads),
        *looked_up_values(threads),
        *places_pointed_out(threads),
        *procedures(threads),
    ]
    latest = max((thread.moments[-1].time for thread in threads if thread.moments), default=0)
    return sorted(_one_for_each_idea(lessons), key=lambda lesson: (-lesson.score(latest), lesson.key))


def _one_for_each_idea(lessons: list[Lesson]) -> list[Lesson]:
    """A request that rests on the same sentences as an earlier lesson, or says the same, only adds to its count."""
    kept: list[Lesson] = []
    for lesson in lessons:
        twin = next((each for each in kept if _repeats(lesson, each)), None) if lesson.kind == "request" else None
        if lesson.kind == "fact":
            twin = next((each for each in kept if each.kind in ("rule", "request") and lesson.key in each.text), None)
        if twin:
            known = {each[:2] for each in twin.sightings}
            twin.sightings += [each for each in lesson.sightings if each[:2] not in known and _agrees(each.quote, twin)]
        else:
            kept.append(lesson)
    return kept


def _agrees(quote: str, lesson: Lesson) -> bool:
    return not gist_of(quote).changes(gist_of(lesson.text))


def _repeats(request: Lesson, other: Lesson) -> bool:
    mine, theirs = gist_of(request.text), gist_of(other.text)
    if other.kind == "rule" and (mine.says_the_same(theirs) or mine.changes(theirs) or mine.terms <= theirs.terms):
        return True
    said = {each[:2]: each.quote for each in other.sightings}
    shared = [each for each in request.sightings if each[:2] in said and said[each[:2]] in each.quote]
    return 2 * len(shared) >= len(request.sightings) and (
        other.kind not in ("rule", "request") or bool(mine.terms & theirs.terms)
    )
