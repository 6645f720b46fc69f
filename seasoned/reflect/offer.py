"""Makes a candidate of each lesson in an answer, with the citations and the doubts that the program finds."""

from seasoned.base.display import one_line
from seasoned.gate.risk import risks_of_advice
from seasoned.gate.ruling import YOURS_TO_KEEP, Ruling
from seasoned.gate.submit import doubting, submit
from seasoned.gate.wording import plain_form
from seasoned.hosts.instruction_files import InstructionFile
from seasoned.memory.library import find_skill
from seasoned.memory.recall.lesson_text import SHORT
from seasoned.memory.release_log import releases_of
from seasoned.memory.skill_file import skill_name
from seasoned.memory.store.citations import citations_of, cite, conversations_in, sightings
from seasoned.memory.store.records import Candidate, Citation, FoundAs, Memory
from seasoned.memory.wording import memory_for
from seasoned.reflect.answer import ReadLesson
from seasoned.reflect.cited import Cited
from seasoned.reflect.items import FAILED, SAID, Item
from seasoned.reflect.known import KnownLesson, known_lessons
from seasoned.reflect.revise import is_overruled, oppose, set_aside

KINDS: tuple[FoundAs, ...] = ("rule", "failure", "fact", "procedure")
HOW_TO_LOAD = {"claude-code": "CLAUDE.md", "gemini-cli": "GEMINI.md"}  # these take `@FILE`


def offer(cited: Cited, lesson: ReadLesson, position: int) -> None:
    """Offering a lesson again changes nothing, so an answer that was cut short can simply be applied once more."""
    scope, items = cited.scope, cited.items(lesson.evidence)
    known = known_lessons(scope)
    memory = _memory(cited, lesson, {each.memory.name for each in known})
    citations = cited.citations(memory.name, items)
    seen = sightings(citations) or citations
    twin = next((each for each in known if plain_form(each.memory.body) == plain_form(lesson.text)), None)
    if twin and not _is_wanted_again(cited, twin, seen[-1].time):
        return cite(scope.store, cited.citations(twin.memory.name, items))
    if not twin and _was_reworded(cited, lesson.text, seen[-1].time):
        return None
    written, opposed = cited.file(lesson.written_in), cited.lessons(lesson.contradicts)
    if written and len(conversations_in(seen)) == 1 and seen[-1].time <= written.changed:
        return None  # it was said, then written down, and has not come up since
    if any(not is_overruled(scope, each, seen[-1].time) for each in opposed if each.live or each.waits):
        return None  # the other lesson is the user's later word
    reworded = [each for each in cited.lessons(lesson.replaces) if each not in opposed]
    if reworded and all(each.standing == "dropped by the owner" for each in reworded):
        return None
    for each in reworded:
        citations += [at.model_copy(update={"lesson": memory.name}) for at in _earlier(cited, each)]
    memory.triggers = cited.triggers(lesson.triggers, sightings(citations))
    if memory.kind == "principle" and memory.triggers and all(each.follows_a_failure for each in memory.triggers):
        memory.kind = "tip"  # any other lesson must be known beforehand, so it keeps its place in the briefing
    ruling = _ruling(cited, lesson, items, seen, opposed)
    with scope.store.transaction():
        staying = [each for each in opposed if not oppose(cited, each, items, has_successor=True)]
        set_aside(scope, [each for each in reworded if each.waits], "A later reading worded it better.")
        replaces = [each.memory.name for each in (*reworded, *staying) if each.live]
        candidate = Candidate(
            project=scope.project.id,
            action="merge" if replaces[1:] else "edit" if replaces else "add",
            memory=memory,
            replaces=replaces,
            origin="history",
            personal=lesson.personal,
            found_as="instruction" if written else _kind(lesson, items),
            rank=position / 1000 - min(max(lesson.worth, 1), 5),
            rationale=_written_and_repeated(cited, written, seen) if written else "",
        )
        cite(scope.store, citations)
        submit(scope, candidate, ruling)
    return None


def _memory(cited: Cited, lesson: ReadLesson, taken: set[str]) -> Memory:
    memory = memory_for(lesson.text, taken)
    if lesson.kind.lower() != "procedure":
        return memory
    name = skill_name(lesson.name) if lesson.name.isascii() and lesson.name else memory.name
    if name in taken or find_skill(cited.scope, name):
        name = f"{name[:50].rstrip('-')}-{memory.name[-6:]}"
    when = lesson.when.rstrip(". ")  # a colon then leads on to the steps
    return Memory(name=name, kind="skill", description=one_line(when or lesson.text, SHORT), body=lesson.text)


def _kind(lesson: ReadLesson, items: list[Item]) -> FoundAs:
    letters = {item.key[0] for item in items}
    by_evidence: FoundAs = "rule" if SAID in letters else "failure" if FAILED in letters else "fact"
    return next((kind for kind in KINDS if kind == lesson.kind.lower()), by_evidence)


def _earlier(cited: Cited, lesson: KnownLesson) -> list[Citation]:
    return [
        each
        for each in citations_of(cited.scope.store, cited.scope.project.id, lesson.memory.name)
        if each.kind != "opposed"
    ]


def _was_reworded(cited: Cited, text: str, said_at: float) -> bool:
    """Whether this text was offered on the same evidence, and has other words now."""
    offered = cited.scope.store.candidates.having(project=cited.scope.project.id, origin="history")
    earlier = (each.first_body or each.memory.body for each in offered if each.memory and said_at <= each.created)
    return plain_form(text) in map(plain_form, earlier)


def _is_wanted_again(cited: Cited, twin: KnownLesson, said_at: float) -> bool:
    """Whether a lesson that was taken out of use has come up since. One that a person dropped never returns."""
    if not twin.candidate or twin.candidate.state != "released":
        return False
    releases = releases_of(cited.scope.store, cited.scope.project.id, twin.memory.name)
    return said_at > max((each.created for each in releases), default=0)


def _ruling(
    cited: Cited, lesson: ReadLesson, items: list[Item], seen: list[Citation], opposed: list[KnownLesson]
) -> Ruling:
    """Every lesson is shown to a person. Only one that is theirs to keep, and no more, may be probed meanwhile."""
    doubts, planted = cited.record(items).check(lesson.text)
    if reversing := cited.file(lesson.reversed_by):
        doubts.insert(0, f"{reversing.name} says the opposite.")
    risks = risks_of_advice(lesson.text, has_run=lambda line: True)  # what no run in a sandbox could clear
    is_advised_hazard = lesson.outward and any(each.kind == "hazard" for each in risks)
    if is_advised_hazard:  # the screen cannot tell that from a warning, but the reader can
        doubts.insert(0, "The reader found that following it has effects beyond the checkout.")
    if doubtful := doubting(doubts, planted or is_advised_hazard):
        return doubtful
    if contradicted := [each for each in opposed if each.live or each.waits]:
        old = one_line(contradicted[0].memory.body, 160)
        return Ruling("ask", f"It contradicts “{old}”, so you decide.", "needs-a-person")
    if not any(item.key[0] == SAID for item in items) and not cited.shows_what_worked(lesson.text, items):
        return Ruling("ask", "It rests on tools' output alone, so you decide.", "needs-a-person")
    if lesson.outward:
        return Ruling("ask", "Following it has effects beyond the checkout, so you decide.", "needs-a-person")
    if risks:
        return Ruling("ask", f"You decide, since {risks[0].why}.", "needs-a-person")
    if (written := cited.file(lesson.written_in)) and not _hosts_without(cited, written, seen):
        return Ruling("ask", "Words alone have not been enough, so you decide.", "needs-a-person")
    return YOURS_TO_KEEP


def _hosts_without(cited: Cited, file: InstructionFile, seen: list[Citation]) -> list[str]:
    hosts = {cited.material.items.hosts.get(each.conversation, "") for each in seen}
    return sorted(hosts - file.hosts - {""})


def _written_and_repeated(cited: Cited, file: InstructionFile, seen: list[Citation]) -> str:
    if file.personal or not (blind := _hosts_without(cited, file, seen)):
        return f"{file.name} says this, and it still came up."
    importer = HOW_TO_LOAD.get(blind[0])
    remedy = f" A line `@{file.name}` in {importer} would load it." if importer else ""
    return f"{file.name} says this, but {' and '.join(blind)} may never have seen that file.{remedy}"
