"""Pools by topic the lessons that a model read in single episodes, with those that a scan found by recurrence.

One call merges paraphrases, tells rules from one-offs, and proposes triggers, which must then pass their backtest.
"""

from dataclasses import dataclass, field
from functools import cached_property

from pydantic import BaseModel, Field

from seasoned.base.text import fingerprint, shorten
from seasoned.gate.screen import screened
from seasoned.lessons.backtest import backtest, recorded_past, times_spoken
from seasoned.lessons.instructions import Instructions, instruction_files
from seasoned.lessons.lesson import Lesson, Sighting
from seasoned.lessons.offer import MOST_WAITING, MOST_WAITING_UNASKED, UNDECIDED, found_lessons, how_often
from seasoned.lessons.past import Past
from seasoned.lessons.stored import READ_BY_A_MODEL, as_finding, as_memory, memory_name
from seasoned.llm.model import Model, render
from seasoned.memory.releases import MAX_PRINCIPLES, live_memories
from seasoned.memory.summaries import candidate_text
from seasoned.recall.rule_cues import may_hold_a_rule
from seasoned.reflect.evidence import ask_within
from seasoned.reflect.grounding import WorkRecord, hold_back
from seasoned.store.insights import read_critiques
from seasoned.store.records import Candidate, LessonFinding, LiveMemory, ReadLesson
from seasoned.store.store import Scope
from seasoned.store.trigger import Trigger, triggers_from_flags

POOLED_FACT = "pooled"
NEW_FOR_A_CALL = 5  # observations, unless one is the user's own word or a person asks
MOST_TOPICS, POOL_TOKENS = 15, 4000
MOST_SETTLED, MOST_WRITTEN, LONGEST_LISTED = 40, 40, 300
ROOM_AN_OBSERVATION = 350
MOST_SOURCES = 10


class Topic(BaseModel):
    items: list[str] = Field(max_length=30)
    text: str = Field(max_length=700)
    trigger: dict[str, str] | None = None


class Topics(BaseModel):
    topics: list[Topic] = Field(max_length=MOST_TOPICS)
    junk: list[str] = Field(default=[], max_length=40)


@dataclass
class Observation:
    episode: str
    conversation: str
    lesson: ReadLesson

    @property
    def key(self) -> str:
        return fingerprint(self.episode, self.lesson.text)


@dataclass
class Pooled:
    candidates: list[Candidate] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # what became of the rest of the answer


def pool_lessons(scope: Scope, model: Model, asked: bool) -> Pooled:
    """Save a candidate for each lasting topic. The model is called only if there is enough that it has not seen."""
    return _Pool(scope, asked).run(model)


class _Pool:
    def __init__(self, scope: Scope, asked: bool) -> None:
        self.scope, self.store, self.project, self.asked = scope, scope.store, scope.project.id, asked
        self.state: dict[str, list[str]] = self.store.fact(self.project, POOLED_FACT, {"seen": [], "used": []})
        everything = [
            Observation(episode, session.partition("/")[0] or episode, lesson)
            for episode, session, critique in read_critiques(self.store, self.project)
            for lesson in critique.lessons
        ]
        unused = [each for each in everything if each.key not in self.state["used"]]
        self.observations = {f"o{number}": each for number, each in enumerate(unused, 1)}
        found = [each for each in found_lessons(scope) if each[1].state == "review" and each[1].memory]
        self.drafts = {f"p{number}": each for number, each in enumerate(found, 1) if _is_draft(*each)}
        written = [each for each in Instructions(instruction_files(scope.project.root)).items if _is_a_rule(each[1])]
        self.written = {f"w{number}": each for number, each in enumerate(written[:MOST_WRITTEN], 1)}
        self.result = Pooled()

    @cached_property
    def past(self) -> Past:
        return recorded_past(self.scope)

    def run(self, model: Model) -> Pooled:
        keys = [each.key for each in self.observations.values()]
        keys += [*(finding.id for finding, _ in self.drafts.values()), *map(fingerprint, self.written.values())]
        new = [each for each in self.observations.values() if each.key not in self.state["seen"]]
        is_urgent = len(new) >= NEW_FOR_A_CALL or any(each.lesson.from_user for each in new)
        if not (is_urgent or (self.asked and set(keys) - set(self.state["seen"]))) or not self._room():
            return self.result
        answer = ask_within(model, self._prompt, Topics, self.scope.settings.model.context_chars, POOL_TOKENS)
        for rank, topic in enumerate(answer.topics):
            self._take(topic, rank)
        with self.store.transaction():
            for name in set(answer.junk).difference(*(each.items for each in answer.topics)) & self.drafts.keys():
                self._set_aside(*self.drafts[name])
            self.store.set_fact(self.project, POOLED_FACT, self.state | {"seen": keys})
        return self.result

    def _room(self) -> int:
        """How many more of a model's lessons may wait. A full inbox is not worth a call."""
        ours = [each.id for each in self.store.findings.having(project=self.project, kind=READ_BY_A_MODEL)]
        waiting = self.store.candidates.count_having(id=ours, state=UNDECIDED)
        return max(0, (MOST_WAITING if self.asked else MOST_WAITING_UNASKED) - waiting)

    def _prompt(self, room: int) -> str:
        latest = list(self.observations.items())[-max(room // ROOM_AN_OBSERVATION, 1) :]
        numbers = {name: at for at, name in enumerate(dict.fromkeys(each.conversation for _, each in latest), 1)}
        open_ids = {finding.id for finding, _ in self.drafts.values()}
        others = [each for each in self.store.candidates.having(project=self.project) if each.id not in open_ids]
        settled = [candidate_text(self.scope, each) for each in others if each.memory and each.state != "released"]
        settled += [each.body if len(each.body) <= LONGEST_LISTED else each.description for each in self._live()]
        return render(
            __package__,
            "pool",
            most=min(MOST_TOPICS, self._room()),
            observations=[
                f"{name} (c{numbers[each.conversation]}, {'user' if each.lesson.from_user else each.lesson.kind}): "
                + " ".join(each.lesson.text.split())
                for name, each in latest
            ],
            drafts=[
                f"{name} ({len(finding.conversations)} conversations): {shorten(finding.text, 2 * LONGEST_LISTED)} "
                f"Seen as: “{finding.quote}”"
                for name, (finding, _) in self.drafts.items()
            ],
            written=[f"{name}: {rule}" for name, (_, rule) in self.written.items()],
            settled=[shorten(each, LONGEST_LISTED) for each in settled[-MOST_SETTLED:]],
        )

    def _live(self) -> list[LiveMemory]:
        return live_memories(self.store, self.project)

    def _take(self, topic: Topic, rank: int) -> None:
        seen = [self.observations[name] for name in topic.items if name in self.observations]
        drafts = [self.drafts[name] for name in topic.items if name in self.drafts]
        written = [self.written[name] for name in topic.items if name in self.written]
        if not (seen or drafts or written) or not topic.text.strip():
            self.result.problems.append(
                f"The model's lesson “{shorten(topic.text, 80)}” cites nothing that it was given."
            )
            return
        sightings = [Sighting(each.conversation, each.lesson.time, each.lesson.quote) for each in seen]
        sightings += [each for finding, _ in drafts for each in self._sightings_of(finding)]
        is_rule = bool(written) or any(each.lesson.from_user for each in seen)
        is_rule = is_rule or any(finding.kind != "failure" for finding, _ in drafts)
        dues, objection = self._backtested(topic, sightings, is_rule)
        if written:  # the agent has read it already, so only a trigger that was needed adds anything
            broken = times_spoken(self.past, dues)
            sightings += [Sighting(each.conversation, each.time, each.subject) for each in broken]
            if not dues or not sightings:
                return
        lesson = Lesson("rule", topic.text, topic.text.strip(), sightings, due=dues)
        episodes = list(
            dict.fromkeys([*(each.episode for each in seen), *(id for _, at in drafts for id in at.episodes)])
        )
        trusted = "\n".join([*(finding.text for finding, _ in drafts), *(rule for _, rule in written)])
        trusted += "".join(f"\n{each.lesson.text}" for each in seen if not each.lesson.doubts)
        record = WorkRecord(
            [self.store.steps(each) for each in episodes[-MOST_SOURCES:]], self.scope.project.root, trusted
        )
        doubts, planted = record.check(lesson.text)
        if seen and not drafts and all(each.lesson.doubts for each in seen):
            doubts = list(dict.fromkeys([*doubts, *seen[0].lesson.doubts]))
        if tainted := next((each.lesson for each in seen if each.lesson.planted), None):
            doubts, planted = doubts or tainted.doubts, True
        with self.store.transaction():
            candidate = self._candidate(lesson, episodes, drafts)
            if not candidate or not candidate.memory:
                return
            candidate.memory.files = list(dict.fromkeys(path for each in seen for path in each.lesson.files))
            finding = as_finding(lesson, self.project, rank, with_text=True)
            finding.id, finding.kind = candidate.id, READ_BY_A_MODEL
            candidate.rationale = f"{how_often(finding)}: “{finding.quote}” {objection}".strip()
            if is_rule:  # a person decides on their own, and the gate tries the rest first
                candidate.state, candidate.reason_code = "review", "yours-to-keep"
                candidate.reason = "You decide whether to keep it."
            self.store.candidates.save(candidate := screened(self.scope, hold_back(candidate, doubts, planted)))
            self.store.findings.save(finding)
            self.state["used"] += [each.key for each in seen]
            self.result.candidates.append(candidate)

    def _candidate(
        self, lesson: Lesson, episodes: list[str], drafts: list[tuple[LessonFinding, Candidate]]
    ) -> Candidate | None:
        """A new candidate, for which the scan's own give way. None if a person has decided on one meanwhile."""
        if any(self.store.candidates.get(each.id) != each for _, each in drafts):
            return None
        for _, each in drafts:
            reason = "A model pooled it with others into one lesson."
            self.store.candidates.update(each.id, state="rejected", reason=reason, reason_code="pooled")
        memories = [each.memory for _, each in drafts if each.memory]
        lesson.trigger = next((each.after_call for each in memories if each.after_call), None)
        lesson.due = lesson.due or next((each.stopping for each in memories if each.stopping), [])
        has_room = sum(each.kind == "principle" for each in self._live()) < MAX_PRINCIPLES
        critiques = self.store.critiques.having(id=episodes)
        return Candidate(
            project=self.project,
            memory=as_memory(lesson, memory_name(lesson), has_room, episodes),
            origin="reflection",
            episodes=episodes,
            labels=sorted({label for each in critiques for label in each.labels}),
        )

    def _sightings_of(self, finding: LessonFinding) -> list[Sighting]:
        times = set(finding.times)
        moments = (
            (each.conversation, at.time) for each in self.past.threads for at in each.moments if at.time in times
        )
        return [Sighting(conversation, time, finding.quote) for conversation, time in dict.fromkeys(moments)]

    def _backtested(self, topic: Topic, sightings: list[Sighting], is_rule: bool) -> tuple[list[Trigger], str]:
        """The topic's triggers if they pass, or else why it has none."""
        try:
            dues = triggers_from_flags(topic.trigger or {})
        except ValueError:
            return [], "The model's trigger was not valid, so it has none."
        if not dues:
            return [], ""
        result = backtest(self.past, dues, [] if is_rule else [each.moment for each in sightings], is_rule)
        return (dues, "") if result.passes else ([], f"The model's trigger was left out. {result.objection}")

    def _set_aside(self, finding: LessonFinding, candidate: Candidate) -> None:
        """Only a person turns down what the user stated as a rule."""
        if finding.kind != "rule" and self.store.candidates.get(candidate.id) == candidate:
            reason = "A model took it for a one-off or a coincidence."
            self.store.candidates.update(candidate.id, state="rejected", reason=reason, reason_code="one-off")


def _is_draft(finding: LessonFinding, candidate: Candidate) -> bool:
    """Whether it is a scan's lesson that nobody has reworded, and that is a plain addition with no warning."""
    is_plain = candidate.reason_code in ("yours-to-keep", "replays-off") and not candidate.replaces
    is_as_found = bool(candidate.memory and candidate.memory.body == finding.text)
    return is_plain and is_as_found and finding.kind not in (READ_BY_A_MODEL, "instruction")


def _is_a_rule(item: str) -> bool:
    return len(item) <= LONGEST_LISTED and may_hold_a_rule(item)
