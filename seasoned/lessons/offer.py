"""Offering the lessons that were found: each becomes one candidate, which later scans keep up to date."""

from dataclasses import dataclass, field
from datetime import date

from seasoned.base.display import count, one_line
from seasoned.base.redact import MARK
from seasoned.base.text import fingerprint
from seasoned.gate.process import decide_found
from seasoned.lessons.find import find_lessons
from seasoned.lessons.history import history_stamp, load_threads, read_episodes
from seasoned.lessons.instructions import Instructions, instruction_files
from seasoned.lessons.lesson import Lesson
from seasoned.lessons.rules import gist_of
from seasoned.lessons.speech import terms_of
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories
from seasoned.memory.skill_file import skill_name
from seasoned.recall.lesson_text import ANY_WORK, SHORT
from seasoned.store.history import episode_at
from seasoned.store.overview import count_candidates
from seasoned.store.records import Candidate, DecisionRecord, LessonFinding, Memory
from seasoned.store.store import Scope

SCANNED_FACT = "scanned"
MOST_WAITING, MOST_WAITING_UNASKED = 25, 10
MOST_SOURCES = 10
UNDECIDED = ("new", "waiting", "review", "quarantined")


@dataclass
class Offered:
    conversations: int = 0
    already_said: int = 0  # lessons that an instruction file holds
    decisions: list[DecisionRecord] = field(default_factory=list)


def offer_lessons(scope: Scope, asked: bool) -> Offered:
    """Look for lessons, unless nothing has changed since the last time. Unasked, fewer are offered."""
    read_episodes(scope)
    store, project, texts = scope.store, scope.project.id, instruction_files(scope.project.root)
    sources = fingerprint(history_stamp(scope), texts)
    last = store.fact(project, SCANNED_FACT, {})
    if last.get("sources") == sources and (not asked or last.get("inbox") == _inbox_stamp(scope)):
        return Offered(last["conversations"], last["already_said"])
    threads = load_threads(scope)
    lessons = [each for each in find_lessons(threads) if MARK not in each.text]
    offered = _Inbox(scope, Instructions(texts), MOST_WAITING if asked else MOST_WAITING_UNASKED).take(lessons)
    offered.conversations = len({thread.conversation for thread in threads})
    counts = {"conversations": offered.conversations, "already_said": offered.already_said}
    store.set_fact(project, SCANNED_FACT, counts | {"sources": sources, "inbox": asked and _inbox_stamp(scope)})
    return offered


def found_lessons(scope: Scope) -> list[tuple[LessonFinding, Candidate]]:
    """The latest scan's lessons that wait or are in effect, best first."""
    live = {memory.name: memory for memory in live_memories(scope.store, scope.project.id)}
    found = []
    for finding in scope.store.findings.having(project=scope.project.id, order="rank"):
        candidate = scope.store.candidates.get(finding.id) if finding.rank is not None else None
        if candidate and candidate.state in UNDECIDED:
            found.append((finding, candidate))
        elif candidate and candidate.state == "released" and candidate.subject in live:
            found.append((finding, candidate.model_copy(update={"memory": live[candidate.subject]})))
    return found


def how_often(finding: LessonFinding) -> str:
    first, last = (
        date.fromtimestamp(max(moment, 86400)).isoformat() for moment in (finding.times[0], finding.times[-1])
    )
    when = f"on {first}" if first == last else f"from {first} to {last}"
    return f"Came up in {count(len(finding.conversations), 'conversation')}, {when}"


def _inbox_stamp(scope: Scope) -> str:
    states = count_candidates(scope.store, scope.project.id)
    return fingerprint(list(states.items()), scope.store.releases.count_having(project=scope.project.id))


class _Inbox:
    def __init__(self, scope: Scope, instructions: Instructions, room: int) -> None:
        self.scope, self.store, self.instructions, self.room = scope, scope.store, instructions, room
        self.project, self.offered = scope.project.id, Offered()
        self.unmatched = self.store.findings.having(project=self.project)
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
        earlier = next((each for each in self.unmatched if _is_same(each, lesson)), None)
        candidate = self.store.candidates.get(earlier.id) if earlier else self._covering(lesson)
        if (not candidate or candidate.state in UNDECIDED) and self.instructions.saying(lesson):
            self.offered.already_said += 1
            return
        if earlier:
            self.unmatched.remove(earlier)
        elif candidate and self.store.findings.count_having(id=candidate.id):
            return  # another lesson of this scan stands for it
        is_ours = earlier.text != "" if earlier else not candidate
        finding = self._finding(lesson, rank, is_ours)
        candidate = candidate or self._new_candidate(lesson)
        if not candidate:
            return
        finding.id = candidate.id
        if candidate.state in UNDECIDED:
            self._update(candidate, lesson, finding, is_ours and (not earlier or _is_as_found(candidate, earlier)))
        self.store.findings.save(finding)

    def _update(self, candidate: Candidate, lesson: Lesson, finding: LessonFinding, may_reword: bool) -> None:
        before, is_new = candidate.memory, not self.store.candidates.count_having(id=candidate.id)
        if may_reword and before:
            candidate.episodes = self._episodes(lesson)
            candidate.memory = self._memory(lesson, before.name, before.kind == "principle", candidate.episodes)
            candidate.rationale = f"{how_often(finding)}: “{finding.quote}”"
        is_reworded = before and candidate.memory and not before.says_the_same(candidate.memory)
        is_proven = lesson.observed and (may_reword or candidate.rerun) and candidate.state == "review"
        if is_new or is_reworded or is_proven:
            decision = decide_found(self.scope, candidate, lesson.observed, lesson.caution)
            self.offered.decisions += [decision] if is_new or decision.outcome == "release" else []
        else:
            self.store.candidates.save(candidate)
        self.room -= not lesson.observed

    def _withdraw(self, finding: LessonFinding) -> None:
        """A lesson that is no longer found leaves the inbox, unless a person has put work into it."""
        candidate = self.store.candidates.get(finding.id)
        if candidate and candidate.state in UNDECIDED and _is_as_found(candidate, finding):
            self.store.decisions.delete_having(candidate=candidate.id)
            self.store.candidates.delete_having(id=candidate.id)
        else:
            self.store.findings.update(finding.id, rank=None)

    def _covering(self, lesson: Lesson) -> Candidate | None:
        """A candidate from elsewhere that says this already. One that only a rerun refuted leaves the question open."""
        live = {memory.name: memory for memory in self.live}
        found = {each.id for each in self.unmatched}
        for candidate in reversed(self.candidates):
            memory = live.get(candidate.subject) if candidate.state == "released" else candidate.memory
            is_open = candidate.state == "rejected" and candidate.rerun and lesson.observed
            if (
                memory
                and candidate.id not in found
                and _says(memory, lesson)
                and not (is_open and candidate.reason_code != "rejected-by-person")
            ):
                return self.store.candidates.get(candidate.id)
        return None

    def _new_candidate(self, lesson: Lesson) -> Candidate | None:
        episodes = self._episodes(lesson)
        if lesson.kind == "failure" and len(lesson.conversations) == 1 and episodes:
            return None  # a rerun can prove it, so it is left to the miner of tips
        latest = self.store.episodes.get(episodes[-1]) if episodes else None
        is_fresh_rule = lesson.kind == "rule" and latest and latest.source != "import"
        if (self.room <= 0 and not lesson.observed and not is_fresh_rule) or any(
            _says(each, lesson) for each in self.live
        ):
            return None
        outdated = [each for each in self.live if _is_changed_by(each, lesson)][:1]
        if outdated and max(each.time for each in lesson.sightings) < self._last_said(outdated[0]):
            return None
        principles = sum(each.kind == "principle" for each in self.live if each not in outdated)
        opening = skill_name(" ".join((lesson.title or lesson.text).split()[:6]))[:48].strip("-")
        name = f"{opening}-{fingerprint(lesson.kind, lesson.key)[:6]}"
        critiques = list(filter(None, map(self.store.critiques.get, episodes)))
        return Candidate(
            project=self.project,
            action="edit" if outdated else "add",
            memory=self._memory(lesson, name, principles < MAX_PRINCIPLES, episodes),
            replaces=[each.name for each in outdated],
            origin="correction" if lesson.kind == "rule" else "tip" if lesson.kind == "failure" else "history",
            aim="shorten" if lesson.kind in ("failure", "fact", "procedure") else "fix",
            labels=sorted({label for each in critiques for label in each.labels}),
            symptoms=sorted({symptom for each in critiques for symptom in each.symptoms}),
        )

    def _last_said(self, memory: Memory) -> float:
        """When the user last stated the rule that a memory holds, if it was found in the history."""
        ids = {each.id for each in self.candidates if each.subject == memory.name}
        return max(
            (each.times[-1] for each in self.store.findings.having(project=self.project) if each.id in ids),
            default=0,
        )

    def _memory(self, lesson: Lesson, name: str, as_principle: bool, sources: list[str]) -> Memory:
        text = lesson.text
        if lesson.trigger:
            note = text if lesson.weight > 0.3 else ""  # a minor tip is not worth its place in every briefing
            return Memory(name=name, kind="tip", description=note, body=text, trigger=lesson.trigger, sources=sources)
        if as_principle and lesson.kind != "procedure":
            return Memory(name=name, kind="principle", description=ANY_WORK, body=text, sources=sources)
        return Memory(
            name=name, kind="skill", description=one_line(lesson.title or text, SHORT), body=text, sources=sources
        )

    def _finding(self, lesson: Lesson, rank: int, is_ours: bool) -> LessonFinding:
        terms = set(terms_of(lesson.title or lesson.text))
        # The quotation that shows the lesson best, and of those the latest.
        best = max(
            lesson.sightings,
            key=lambda each: (
                len(each.quote) <= 160 and each.quote != lesson.key,
                min(3, len(terms.intersection(terms_of(each.quote)))),
                each.time,
            ),
        )
        return LessonFinding(
            project=self.project,
            kind=lesson.kind,
            key=lesson.key,
            text=lesson.text if is_ours else "",
            rank=rank,
            conversations=lesson.conversations,
            times=sorted({each.time for each in lesson.sightings}),
            quote=one_line(best.quote, 160),
        )

    def _episodes(self, lesson: Lesson) -> list[str]:
        """The latest recorded episodes in which it came up. A scanned transcript has none."""
        latest = sorted(lesson.sightings, key=lambda each: each.time)[-MOST_SOURCES:]
        found = (episode_at(self.store, self.project, each.conversation, each.time) for each in latest)
        return list(dict.fromkeys(filter(None, found)))


def _is_same(finding: LessonFinding, lesson: Lesson) -> bool:
    """As the history grows a lesson's key may change, while it still rests on the same moments."""
    if lesson.kind in ("rule", "request") and finding.kind in ("rule", "request") and finding.text:
        old, new = gist_of(finding.text), gist_of(lesson.text)
        return not old.changes(new) and (
            (finding.kind, finding.key) == (lesson.kind, lesson.key) or old.says_the_same(new)
        )
    shared = len({each.time for each in lesson.sightings}.intersection(finding.times))
    return finding.kind == lesson.kind and (finding.key == lesson.key or 3 * shared > 2 * len(finding.times))


def _is_as_found(candidate: Candidate, finding: LessonFinding) -> bool:
    return bool(candidate.memory and candidate.memory.body == finding.text)


def _says(memory: Memory, lesson: Lesson) -> bool:
    if lesson.kind == "failure":
        program = lesson.trigger.command.partition(" ")[0] if lesson.trigger else ""
        return bool(memory.trigger and lesson.remedy) and all(
            words in memory.body for words in (program, *lesson.remedy)
        )
    return (
        memory.kind != "tip"
        and len(memory.body) <= 2 * SHORT
        and gist_of(memory.body).says_the_same(gist_of(lesson.text))
    )


def _is_changed_by(memory: Memory, lesson: Lesson) -> bool:
    is_a_rule = lesson.kind in ("rule", "request") and memory.kind != "tip" and len(memory.body) <= SHORT
    return is_a_rule and gist_of(memory.body).changes(gist_of(lesson.text))
