"""Turns a found lesson into the records that store it, and compares it with what is stored already."""

from seasoned.base.display import one_line
from seasoned.base.text import fingerprint
from seasoned.lessons.lesson import MINOR_WEIGHT, Lesson, Sighting
from seasoned.lessons.rules import gist_of
from seasoned.lessons.speech import terms_of
from seasoned.memory.skill_file import skill_name
from seasoned.recall.lesson_text import ANY_WORK, SHORT
from seasoned.store.records import LessonFinding, Memory

NAME_WORDS, NAME_CHARACTERS, NAME_HASH = 6, 48, 6
LONGEST_QUOTE = 160
ENOUGH_SHARED_TERMS = 3  # a quotation with this many of the lesson's terms shows it well
LONGEST_COMPARED = 2 * SHORT  # a longer memory says more than one lesson
READ_BY_A_MODEL = "read"  # the kind of a finding that no scan finds or withdraws
IN_USERS_WORDS = ("rule", "request")


def memory_name(lesson: Lesson) -> str:
    """The lesson's first words, and a hash that is the same in every scan."""
    opening = skill_name(" ".join((lesson.title or lesson.text).split()[:NAME_WORDS]))
    return f"{opening[:NAME_CHARACTERS].strip('-')}-{fingerprint(lesson.kind, lesson.key)[:NAME_HASH]}"


def as_memory(lesson: Lesson, name: str, as_principle: bool, sources: list[str]) -> Memory:
    """A lesson that is released unattended has no trigger. That is offered to a person afterwards."""
    memory = _without_due(lesson, name, as_principle, sources)
    memory.triggers += [] if lesson.observed else lesson.due
    return memory


def _without_due(lesson: Lesson, name: str, as_principle: bool, sources: list[str]) -> Memory:
    text = lesson.text
    if lesson.trigger:
        note = text if lesson.weight > MINOR_WEIGHT else ""  # a minor tip is not worth a place in every briefing
        return Memory(name=name, kind="tip", description=note, body=text, triggers=[lesson.trigger], sources=sources)
    if as_principle and lesson.kind != "procedure":
        return Memory(name=name, kind="principle", description=ANY_WORK, body=text, sources=sources)
    description = one_line(lesson.title or text, SHORT)
    return Memory(name=name, kind="skill", description=description, body=text, sources=sources)


def as_finding(lesson: Lesson, project: str, rank: int, with_text: bool) -> LessonFinding:
    """`with_text` is False where the lesson's candidate was written by something other than a scan."""
    return LessonFinding(
        project=project,
        kind=lesson.kind,
        key=lesson.key,
        text=lesson.text if with_text else "",
        rank=rank,
        conversations=lesson.conversations,
        times=sorted({each.time for each in lesson.sightings}),
        quote=one_line(_best_quote(lesson), LONGEST_QUOTE),
    )


def _best_quote(lesson: Lesson) -> str:
    """The latest of the quotations that fit on a line and show the lesson well."""
    terms = set(terms_of(lesson.title or lesson.text))

    def merit(sighting: Sighting) -> tuple[bool, int, float]:
        is_readable = len(sighting.quote) <= LONGEST_QUOTE and sighting.quote != lesson.key
        shared = len(terms.intersection(terms_of(sighting.quote)))
        return is_readable, min(ENOUGH_SHARED_TERMS, shared), sighting.time

    return max(lesson.sightings, key=merit).quote


def is_same_lesson(finding: LessonFinding, lesson: Lesson) -> bool:
    """Whether an earlier scan's finding is this lesson. A lesson's key may change as the history grows."""
    has_same_key = (finding.kind, finding.key) == (lesson.kind, lesson.key)
    if lesson.kind in IN_USERS_WORDS and finding.kind in IN_USERS_WORDS and finding.text:
        old, new = gist_of(finding.text), gist_of(lesson.text)
        return not old.changes(new) and (has_same_key or old.says_the_same(new))
    shared = {each.time for each in lesson.sightings}.intersection(finding.times)
    has_same_moments = 3 * len(shared) > 2 * len(finding.times)  # more than two thirds of them
    return has_same_key or (finding.kind == lesson.kind and has_same_moments)


def already_says(memory: Memory, lesson: Lesson) -> bool:
    if lesson.kind == "failure":
        program = lesson.trigger.command.partition(" ")[0] if lesson.trigger else ""
        names_the_remedy = all(words in memory.body for words in (program, *lesson.remedy))
        return bool(memory.after_call and lesson.remedy and names_the_remedy)
    is_comparable = memory.kind != "tip" and len(memory.body) <= LONGEST_COMPARED
    return is_comparable and gist_of(memory.body).says_the_same(gist_of(lesson.text))


def is_contradicted(memory: Memory, lesson: Lesson) -> bool:
    """Whether the memory is a rule that the lesson changes."""
    are_rules = lesson.kind in IN_USERS_WORDS and memory.kind != "tip" and len(memory.body) <= SHORT
    return are_rules and gist_of(memory.body).changes(gist_of(lesson.text))
