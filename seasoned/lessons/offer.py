"""Offers the lessons that were found. Each becomes one candidate, which later scans keep up to date."""

from dataclasses import dataclass, field
from datetime import date

from seasoned.base.display import count, one_line
from seasoned.base.redact import MARK
from seasoned.base.text import fingerprint
from seasoned.gate.process import decide_found
from seasoned.lessons.find import find_lessons, ranked
from seasoned.lessons.history import history_stamp, load_threads, read_episodes
from seasoned.lessons.instructions import Instructions, instruction_files
from seasoned.lessons.lesson import DAY, Lesson
from seasoned.lessons.past import Past
from seasoned.lessons.repeats import note_repeats
from seasoned.lessons.stored import (
    LONGEST_QUOTE,
    READ_BY_A_MODEL,
    already_says,
    as_finding,
    as_memory,
    is_contradicted,
    is_same_lesson,
    memory_name,
)
from seasoned.lessons.trigger_offers import offer_triggers, quiet_ignored_triggers
from seasoned.lessons.triggers import add_triggers, broken_instructions
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories
from seasoned.store.history import episode_at
from seasoned.store.overview import count_candidates
from seasoned.store.records import Candidate, DecisionRecord, LessonFinding, Memory
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger

SCANNED_FACT = "scanned"
MOST_WAITING, MOST_WAITING_UNASKED = 25, 10
MOST_SOURCES = 10
SAID_BY_THE_USER = ("rule", "request", "check", "companion")
UNDECIDED = ("new", "waiting", "review", "quarantined")


@dataclass
class Offered:
    conversations: int = 0
    already_said: int = 0  # lessons that an instruction file holds
    repeated: list[str] = field(default_factory=list)  # those of them that the user had to say all the same
    decisions: list[DecisionRecord] = field(default_factory=list)


def offer_lessons(scope: Scope, asked: bool) -> Offered:
    """Look for lessons, unless nothing has changed since the last time. Fewer are offered if no person `asked`."""
    read_episodes(scope)
    store, project, texts = scope.store, scope.project.id, instruction_files(scope.project.root)
    sources = fingerprint(history_stamp(scope), texts)
    last = store.fact(project, SCANNED_FACT, {})
    quiet_ignored_triggers(scope)
    if last.get("sources") == sources and (not asked or last.get("inbox") == _inbox_stamp(scope)):
        note_repeats(scope)
        return Offered(last["conversations"], last["already_said"], last.get("repeated", []))
    threads = load_threads(scope)
    lessons = [each for each in find_lessons(threads) if MARK not in each.text]
    past, instructions = Past(threads), Instructions(texts)
    add_triggers(past, lessons)
    repeated = [each for each in lessons if each.kind in SAID_BY_THE_USER and instructions.saying(each)]
    lessons = ranked(lessons + broken_instructions(past, instructions, repeated), threads)
    inbox = _Inbox(scope, instructions, MOST_WAITING if asked else MOST_WAITING_UNASKED)
    offered = inbox.take(lessons)
    offered.repeated = [_repeated_rule(instructions, each) for each in repeated]
    note_repeats(scope, threads)
    offer_triggers(scope, past, inbox.triggers)
    offered.conversations = len({thread.conversation for thread in threads})
    counts = {
        "conversations": offered.conversations,
        "already_said": offered.already_said,
        "repeated": offered.repeated,
    }
    store.set_fact(project, SCANNED_FACT, counts | {"sources": sources, "inbox": asked and _inbox_stamp(scope)})
    return offered


def found_lessons(scope: Scope) -> list[tuple[LessonFinding, Candidate]]:
    """The latest scan's lessons that wait or are in effect, best first."""
    live = {memory.name: memory for memory in live_memories(scope.store, scope.project.id)}
    found = []
    for finding in scope.store.findings.having(project=scope.project.id, order="rank, rowid DESC"):
        candidate = scope.store.candidates.get(finding.id) if finding.rank is not None else None
        if candidate and candidate.state in UNDECIDED:
            found.append((finding, candidate))
        elif candidate and candidate.state == "released" and candidate.subject in live:
            found.append((finding, candidate.model_copy(update={"memory": live[candidate.subject]})))
    return found


def how_often(finding: LessonFinding) -> str:
    moments = (max(moment, DAY) for moment in (finding.times[0], finding.times[-1]))  # no date before 1970
    first, last = (date.fromtimestamp(moment).isoformat() for moment in moments)
    when = f"on {first}" if first == last else f"from {first} to {last}"
    return f"Came up in {count(len(finding.conversations), 'conversation')}, {when}"


def _repeated_rule(instructions: Instructions, lesson: Lesson) -> str:
    file, passage = instructions.saying(lesson) or ("", "")
    often = count(len(lesson.conversations), "conversation")
    return f"{file}: “{one_line(passage, LONGEST_QUOTE)}” You said it in {often}."


def _inbox_stamp(scope: Scope) -> str:
    states = count_candidates(scope.store, scope.project.id)
    return fingerprint(list(states.items()), scope.store.releases.count_having(project=scope.project.id))


class _Inbox:
    """Brings the project's candidates into line with one scan's lessons."""

    def __init__(self, scope: Scope, instructions: Instructions, room: int) -> None:
        self.scope, self.store, self.project = scope, scope.store, scope.project.id
        self.instructions = instructions
        self.room = room  # how many more lessons may wait for a person
        self.offered = Offered()
        self.triggers: dict[str, list[Trigger]] = {}  # what the scan derived, by the name of each lesson's memory
        earlier = self.store.findings.having(project=self.project)
        self.unmatched = [each for each in earlier if each.kind != READ_BY_A_MODEL]  # those not yet found again
        self.live = live_memories(self.store, self.project)
        self.candidates = [each for each in self.store.candidates.having(project=self.project) if each.memory]

    def take(self, lessons: list[Lesson]) -> Offered:
        for rank, lesson in enumerate(lessons):
            with self.store.transaction():  # a person may be deciding at the same time
                self._take(lesson, rank)
        with self.store.transaction():
            for finding in self.unmatched:
                self._withdraw(finding)
        return self.offered

    def _take(self, lesson: Lesson, rank: int) -> None:
        earlier = next((each for each in self.unmatched if is_same_lesson(each, lesson)), None)
        candidate = self.store.candidates.get(earlier.id) if earlier else self._candidate_saying(lesson)
        is_open = lesson.kind != "instruction" and (not candidate or candidate.state in UNDECIDED)
        if is_open and self.instructions.saying(lesson):
            self.offered.already_said += 1
        elif earlier and candidate:
            self.unmatched.remove(earlier)
            self._link(
                lesson, rank, candidate, from_scan=bool(earlier.text), may_reword=_is_as_found(candidate, earlier)
            )
        elif candidate:
            if not self.store.findings.get(candidate.id):  # otherwise a better lesson of this scan has it already
                self._link(lesson, rank, candidate, from_scan=False, may_reword=False)
        elif new := self._new_candidate(lesson):
            self._link(lesson, rank, new, from_scan=True, may_reword=True)

    def _link(self, lesson: Lesson, rank: int, candidate: Candidate, from_scan: bool, may_reword: bool) -> None:
        """Record where the lesson came up, and update its candidate if nobody has decided on that yet."""
        finding = as_finding(lesson, self.project, rank, with_text=from_scan)
        finding.id, self.triggers[candidate.subject] = candidate.id, lesson.due
        if candidate.state in UNDECIDED:
            self._update(candidate, lesson, finding, from_scan and may_reword)
        self.store.findings.save(finding)

    def _update(self, candidate: Candidate, lesson: Lesson, finding: LessonFinding, may_reword: bool) -> None:
        """Save the candidate. The gate sees it again only if its words or its evidence have changed."""
        before, is_new = candidate.memory, not self.store.candidates.count_having(id=candidate.id)
        if may_reword and before:
            candidate.episodes = self._episodes(lesson)
            candidate.memory = as_memory(lesson, before.name, before.kind == "principle", candidate.episodes)
            candidate.rationale = f"{how_often(finding)}: “{finding.quote}”"
        is_reworded = before and candidate.memory and not before.says_the_same(candidate.memory)
        is_now_proven = lesson.observed and (may_reword or candidate.rerun) and candidate.state == "review"
        if is_new or is_reworded or is_now_proven:
            decision = decide_found(self.scope, candidate, lesson.observed, lesson.caution)
            if is_new or decision.outcome == "release":
                self.offered.decisions.append(decision)
        else:
            self.store.candidates.save(candidate)
        if not lesson.observed:
            self.room -= 1

    def _withdraw(self, finding: LessonFinding) -> None:
        """Remove a lesson that is no longer found from the inbox, unless a person has reworded or decided it."""
        candidate = self.store.candidates.get(finding.id)
        if candidate and candidate.state in UNDECIDED and _is_as_found(candidate, finding):
            self.store.decisions.delete_having(candidate=candidate.id)
            self.store.candidates.delete_having(id=candidate.id)
        else:
            self.store.findings.update(finding.id, rank=None)

    def _candidate_saying(self, lesson: Lesson) -> Candidate | None:
        """The latest candidate that says the lesson already and did not come from an earlier scan."""
        live = {memory.name: memory for memory in self.live}
        from_scans = {each.id for each in self.unmatched}
        for candidate in reversed(self.candidates):
            memory = live.get(candidate.subject) if candidate.state == "released" else candidate.memory
            # A lesson that the history proves gets a new candidate, even if one rerun failed to prove it.
            is_overruled = lesson.observed and _failed_its_rerun(candidate)
            is_about_a_trigger = candidate.origin == "watch"
            if (
                memory
                and candidate.id not in from_scans
                and not is_about_a_trigger
                and not is_overruled
                and already_says(memory, lesson)
            ):
                return self.store.candidates.get(candidate.id)
        return None

    def _new_candidate(self, lesson: Lesson) -> Candidate | None:
        episodes = self._episodes(lesson)
        if lesson.kind == "failure" and len(lesson.conversations) == 1 and episodes:
            return None  # tip mining handles it, and proves it with a rerun
        if not self._has_room_for(lesson, episodes) or any(already_says(each, lesson) for each in self.live):
            return None
        outdated = next((each for each in self.live if is_contradicted(each, lesson)), None)
        if outdated and lesson.last_seen < self._last_stated(outdated):
            return None  # the memory is the user's later word
        principles = sum(each.kind == "principle" for each in self.live if each is not outdated)
        critiques = list(filter(None, map(self.store.critiques.get, episodes)))
        return Candidate(
            project=self.project,
            action="edit" if outdated else "add",
            memory=as_memory(lesson, memory_name(lesson), principles < MAX_PRINCIPLES, episodes),
            replaces=[outdated.name] if outdated else [],
            origin="correction" if lesson.kind == "rule" else "tip" if lesson.kind == "failure" else "history",
            aim="shorten" if lesson.kind in ("failure", "fact", "procedure") else "fix",
            labels=sorted({label for each in critiques for label in each.labels}),
            symptoms=sorted({symptom for each in critiques for symptom in each.symptoms}),
        )

    def _has_room_for(self, lesson: Lesson, episodes: list[str]) -> bool:
        """A full inbox still takes a lesson that needs no approval, and a rule that the user stated in live work."""
        if self.room > 0 or lesson.observed:
            return True
        latest = self.store.episodes.get(episodes[-1]) if episodes else None
        return lesson.kind == "rule" and latest is not None and latest.source != "import"

    def _last_stated(self, memory: Memory) -> float:
        """When the user last stated the rule that a memory holds. It is 0 if no scan found that rule."""
        ids = [each.id for each in self.candidates if each.subject == memory.name]
        return max((each.times[-1] for each in self.store.findings.having(id=ids)), default=0)

    def _episodes(self, lesson: Lesson) -> list[str]:
        """The latest episodes in which the lesson came up. A conversation that was only scanned has none."""
        latest = sorted(lesson.sightings, key=lambda each: each.time)[-MOST_SOURCES:]
        found = (episode_at(self.store, self.project, each.conversation, each.time) for each in latest)
        return list(dict.fromkeys(filter(None, found)))


def _is_as_found(candidate: Candidate, finding: LessonFinding) -> bool:
    """Whether the candidate still has the scan's words, which means that no person has reworded it."""
    return bool(candidate.memory and candidate.memory.body == finding.text)


def _failed_its_rerun(candidate: Candidate) -> bool:
    return candidate.state == "rejected" and bool(candidate.rerun) and candidate.reason_code != "rejected-by-person"
