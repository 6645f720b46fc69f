"""Acts on what a reading says of the lessons so far: that one came up again, or is no longer wanted.

The conversations after a release are its held-out set. What the gate released, they can take back. What a person
approved, only a person can.
"""

from collections.abc import Iterable

from seasoned.base.display import count, one_line
from seasoned.base.paths import EVERYWHERE
from seasoned.gate.inbox import UNDECIDED, ask_about_trigger, turn_down
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import retirement, submit
from seasoned.hosts.instruction_files import InstructionFile
from seasoned.memory.notices import tell
from seasoned.memory.store.candidates import named_candidates
from seasoned.memory.store.citations import citations_of, cite, sightings
from seasoned.memory.store.records import Candidate, LiveMemory
from seasoned.memory.store.store import Scope
from seasoned.reflect.answer import NewsOfLesson
from seasoned.reflect.cited import Cited
from seasoned.reflect.items import SAID, Item
from seasoned.reflect.known import KnownLesson

YOU_KEPT_IT = Ruling("ask", "You kept this lesson, so you decide.")


def revise(cited: Cited, news: NewsOfLesson) -> None:
    for lesson in cited.lessons([news.id]):
        cite(cited.scope.store, cited.citations(lesson.memory.name, cited.items(news.repeated)))
        if oppose(cited, lesson, cited.items(news.opposed)) or not lesson.live:
            continue
        if file := cited.file(news.reversed_by):
            _withhold(cited.scope, lesson.live, file)
        elif news.triggers:
            _offer_trigger(cited, lesson.live, news)


def is_overruled(scope: Scope, lesson: KnownLesson, said_at: float) -> bool:
    """Whether something said at this time is the later word. A person's approval is a word too."""
    times = [
        each.time for each in citations_of(scope.store, scope.project.id, lesson.memory.name) if each.kind == "said"
    ]
    if lesson.live and lesson.live.evidence == "approved" and not times:
        times.append(lesson.live.created)
    return said_at > max(times, default=0)


def oppose(cited: Cited, lesson: KnownLesson, items: Iterable[Item], has_successor: bool = False) -> bool:
    """Act on the user's words against a lesson. Returns whether the lesson is out of the way."""
    scope, memory = cited.scope, lesson.memory
    against = cited.citations(memory.name, [item for item in items if item.key[0] == SAID], "opposed")
    if not against or not is_overruled(scope, lesson, against[-1].time):
        return False
    is_news = not scope.store.citations.count_having(
        project=scope.project.id, lesson=memory.name, time=against[-1].time
    )
    why = f"You said: “{one_line(against[-1].text, 100)}”"
    with scope.store.transaction():
        cite(scope.store, against)
        if lesson.waits:
            set_aside(scope, [lesson], why)
        elif lesson.live and _is_the_users(lesson.live):
            if is_news and not has_successor:
                submit(scope, retirement(scope, memory.name, why), YOU_KEPT_IT)
            return False
        elif lesson.live and is_news:  # not a second time, after the user has restored it
            _withdraw(scope, lesson.live, why)
    return True


def set_aside(scope: Scope, lessons: Iterable[KnownLesson], why: str) -> None:
    for lesson in lessons:
        if lesson.candidate and lesson.candidate.origin != "correction":
            turn_down(scope, lesson.candidate, why)


def _is_the_users(memory: LiveMemory) -> bool:
    return memory.evidence == "approved" or memory.pinned or memory.project == EVERYWHERE


def _withdraw(scope: Scope, memory: LiveMemory, why: str) -> None:
    withdrawn = submit(scope, retirement(scope, memory.name, why), Ruling("release", why))
    for release in scope.store.releases.having(candidate=withdrawn.id):
        undo = f"Undo: `seasoned rollback {release.id}`"
        tell(scope, f"Seasoned withdrew “{one_line(memory.body, 90)}”, as you now want otherwise. {undo}")


def _withhold(scope: Scope, memory: LiveMemory, file: InstructionFile) -> None:
    """An agent must not be given both sides, so the lesson waits outside the briefing until the user has decided."""
    why, releases = f"{file.name} now says the opposite.", scope.store.releases.having(id=memory.release)
    if file.changed <= max([memory.created, *(each.created for each in releases)]):
        return  # the lesson is the later word
    if memory.pinned or memory.project == EVERYWHERE:  # one project's file cannot take it from the others
        asked = scope.store.candidates.having(project=scope.project.id, action="retire", rationale=why)
        if not any(each.subject == memory.name for each in asked):
            submit(scope, retirement(scope, memory.name, why), YOU_KEPT_IT)
        return
    with scope.store.transaction():
        submit(scope, retirement(scope, memory.name, why), Ruling("release", why))
        back = Candidate(project=scope.project.id, memory=memory.as_written(), origin="watch", rationale=why)
        submit(scope, back, Ruling("ask", "It is withheld until you decide. Approve to use it again.", "doubtful"))
        tell(scope, f"Seasoned withholds “{one_line(memory.body, 90)}” {why} Decide in `seasoned review`.")


def _offer_trigger(cited: Cited, memory: LiveMemory, news: NewsOfLesson) -> None:
    """Once, and only to a lesson that has come up since its release."""
    scope = cited.scope
    seen = sightings(citations_of(scope.store, scope.project.id, memory.name))
    again = [each for each in seen if each.time > memory.created]
    earlier = named_candidates(scope.store, scope.project.id, memory.name)
    was_offered = any(each.state in UNDECIDED or (each.memory and each.memory.triggers) for each in earlier)
    is_due = again and not (memory.triggers or memory.pinned or was_offered)
    if is_due and (triggers := cited.triggers(news.triggers, seen)):
        ask_about_trigger(scope, memory, triggers, f"It has come up {count(len(again), 'time')} since its release.")
