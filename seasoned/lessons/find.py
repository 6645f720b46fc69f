"""Runs every finder over a project's history, and returns one lesson for each idea, best first."""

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
    return ranked(_one_for_each_idea(lessons), threads)


def ranked(lessons: list[Lesson], threads: list[Thread]) -> list[Lesson]:
    latest = max((thread.moments[-1].time for thread in threads if thread.moments), default=0)
    return sorted(lessons, key=lambda lesson: (-lesson.score(latest), lesson.key))


def _one_for_each_idea(lessons: list[Lesson]) -> list[Lesson]:
    """Merge each lesson that repeats an earlier one into that one."""
    kept: list[Lesson] = []
    for lesson in lessons:
        if twin := next((each for each in kept if _repeats(lesson, each)), None):
            known = {each.moment for each in twin.sightings}
            new = [each for each in lesson.sightings if each.moment not in known]
            twin.sightings += [each for each in new if _agrees(each.quote, twin)]
        else:
            kept.append(lesson)
    return kept


def _repeats(lesson: Lesson, earlier: Lesson) -> bool:
    if lesson.kind == "fact":
        return earlier.kind in ("rule", "request") and lesson.key in earlier.text
    return lesson.kind == "request" and _request_repeats(lesson, earlier)


def _agrees(quote: str, lesson: Lesson) -> bool:
    return not gist_of(quote).changes(gist_of(lesson.text))


def _request_repeats(request: Lesson, other: Lesson) -> bool:
    """Whether a request is about the same thing as a rule, or rests mostly on the sentences of another lesson."""
    mine, theirs = gist_of(request.text), gist_of(other.text)
    if other.kind == "rule" and (mine.says_the_same(theirs) or mine.changes(theirs) or mine.terms <= theirs.terms):
        return True
    quotes = {each.moment: each.quote for each in other.sightings}
    shared = [each for each in request.sightings if each.moment in quotes and quotes[each.moment] in each.quote]
    has_same_topic = other.kind not in ("rule", "request") or bool(mine.terms & theirs.terms)
    return has_same_topic and len(shared) >= len(request.sightings) / 2
