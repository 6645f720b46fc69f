"""What all kinds of proposal share: the evidence, what has been tried, and the way from an answer to a candidate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from seasoned.base.text import shorten
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.inbox import UNDECIDED
from seasoned.gate.ruling import Ruling
from seasoned.gate.submit import doubting, submit, submit_in_place_of
from seasoned.gate.wording import whole_text
from seasoned.history.moments import Thread
from seasoned.history.threads import load_threads
from seasoned.llm.model import ANSWER_TOKENS, AnswerT, Model, render
from seasoned.memory.releases import live_memories
from seasoned.memory.store.citations import CORRECTIONS, citations_of
from seasoned.memory.store.records import Candidate, Episode, LiveMemory, Memory, MemoryKind, ProposalAttempt
from seasoned.memory.store.store import Scope, Table
from seasoned.reflect.diagnosis import DiagnosedSymptom, diagnose
from seasoned.reflect.evidence import TRANSIENT_FAILURE, Experience, Source, ask_within, experiences, shown
from seasoned.reflect.found import found_lessons
from seasoned.reflect.grounding import WorkRecord

LESSON_ROOM, MOST_FINDINGS = 2000, 5  # one lesson is shown for so many characters of room
LATER_MESSAGES, LONGEST_MESSAGE, MESSAGE_ROOM = 3, 400, 1000
REJECTIONS_OF_A_SUBJECT = 4  # with no end to them, chance would let one in


class CandidateDraft(NamedTuple):
    candidate: Candidate
    ruling: Ruling | None  # why only a person may release it
    in_place_of: Candidate | None = None  # a shorter text that waits, and whose id it takes


class DueProposal(NamedTuple):
    """A proposal that is due. Only `write` calls the model."""

    subject: str
    evidence: list[Experience]
    write: Callable[[], CandidateDraft | None]


class Tried(NamedTuple):
    evidence: list[str]
    candidate: Candidate | None

    @property
    def state(self) -> str:
        return self.candidate.state if self.candidate else "rejected"


@dataclass
class ProposalContext:
    scope: Scope
    model: Model

    @cached_property
    def experiences(self) -> list[Experience]:
        return experiences(self.scope)

    @cached_property
    def threads(self) -> list[Thread]:
        return load_threads(self.scope)

    @cached_property
    def memories(self) -> dict[str, LiveMemory]:
        return {each.name: each for each in live_memories(self.scope.store, self.scope.project.id)}

    @cached_property
    def tried(self) -> dict[str, list[Tried]]:
        found = defaultdict(list)
        for attempt in self._attempts.having(project=self.scope.project.id):
            candidate = self.scope.store.candidates.get(attempt.candidate or "")
            found[attempt.subject].append(Tried(attempt.evidence, candidate))
        return found

    @cached_property
    def _attempts(self) -> Table[ProposalAttempt]:
        return Table(self.scope.store, "attempts", ProposalAttempt)

    def changeable(self, kind: MemoryKind) -> list[LiveMemory]:
        """Memories that are not pinned, and that no undecided candidate would replace."""
        undecided = [each.candidate for tries in self.tried.values() for each in tries if each.state in UNDECIDED]
        busy = {name for each in undecided if each for name in each.replaces}
        return [
            each for each in self.memories.values() if each.kind == kind and not each.pinned and each.name not in busy
        ]

    def unspent(self, prefix: str | tuple[str, ...], pool: list[Experience]) -> list[Experience]:
        """A rejected proposal keeps its evidence for the next attempt. Any other has used it up."""
        tries = [each for subject, tries in self.tried.items() if subject.startswith(prefix) for each in tries]
        spent = {id for each in tries if each.state != "rejected" for id in each.evidence}
        return [each for each in pool if each.id not in spent]

    def may_try(self, subject: str, pool: list[Experience]) -> bool:
        """Not while one is undecided, after a rejection only with new evidence, and never after an empty answer."""
        tries = self.tried.get(subject, [])
        seen = {id for each in tries for id in each.evidence}
        states = [each.state for each in tries]
        worn_out = states[-REJECTIONS_OF_A_SUBJECT:] == ["rejected"] * REJECTIONS_OF_A_SUBJECT
        return not (worn_out or self.is_ended(subject) or set(states) & set(UNDECIDED)) and any(
            each.id not in seen for each in pool
        )

    def is_ended(self, subject: str) -> bool:
        """Whether the model has found nothing to write on it."""
        return any(not each.candidate for each in self.tried.get(subject, []))

    @cached_property
    def findings(self) -> list[DiagnosedSymptom]:
        return diagnose(self.scope).findings

    def source(self, experience: Experience) -> Source:
        episode = experience.episode
        return Source(episode, self.scope.store.steps(episode.id), self._diff(episode), [episode.id])

    def said_about(self, pool: Sequence[Experience]) -> list[str]:
        """The user's next messages after each episode began, and their next corrections, however late those came."""
        cited = citations_of(self.scope.store, self.scope.project.id, CORRECTIONS)
        said, marked = [], {(each.conversation, each.time) for each in cited}
        for episode in (each.episode for each in pool):
            conversation = episode.session.partition("/")[0] or episode.id
            own = (at for each in self.threads if each.conversation == conversation for at in each.moments)
            later = [at for at in own if at.kind == "user" and at.time > episode.created and at.text != episode.task]
            corrections = [at for at in later if (conversation, at.time) in marked]
            said += [each.text for each in later[:LATER_MESSAGES] + corrections[:LATER_MESSAGES]]
        return said

    def ask(
        self,
        template: str,
        schema: type[AnswerT],
        sources: Sequence[Source] = (),
        said: Sequence[str] = (),
        answer_tokens: int = ANSWER_TOKENS,
        **values: object,
    ) -> AnswerT:
        """Show the model its `sources` in full, with the user's other words, the lessons and the diagnosis."""
        ids = {id for each in sources for id in each.episodes}
        messages = list(dict.fromkeys(shorten(each, LONGEST_MESSAGE) for each in said))
        lessons = self._lessons if sources else []
        findings = [str(each) for each in self.findings if ids.intersection(each.episodes)] if ids else []

        def prompt(room: int) -> str:
            episodes = "\n\n".join(shown(each, room // len(sources)) for each in sources)
            beside = {"said": messages[-room // MESSAGE_ROOM :], "lessons": lessons[: room // LESSON_ROOM]}
            return render(
                __package__, template, episodes=episodes, findings=findings[:MOST_FINDINGS], **beside, **values
            )

        return ask_within(self.model, prompt, schema, self.scope.settings.model.context_chars, answer_tokens)

    @cached_property
    def _lessons(self) -> list[str]:
        """Those that rest on the user's words, and that nothing casts doubt on."""
        found = (each for each in found_lessons(self.scope) if each.candidate.found_as in ("rule", "instruction"))
        return [
            each.candidate.memory.body
            for each in found
            if each.candidate.memory and each.candidate.reason_code != "doubtful"
        ]

    def _diff(self, episode: Episode) -> str:
        snapshots, start, end = Snapshots(self.scope.project), episode.start_snapshot, episode.end_snapshot
        return snapshots.diff(start, end) if start and end and snapshots.exists(start) and snapshots.exists(end) else ""

    def draft(
        self,
        memory: Memory | None,
        sources: Sequence[Source],
        said: Sequence[str] = (),
        in_place_of: Candidate | None = None,
        trusted: str = "",
        **fields: Any,
    ) -> CandidateDraft:
        """A candidate with the model's text as it is. If the record does not bear a line out, it waits for a person."""
        ids, ruling = [id for each in sources for id in each.episodes], None
        if memory:
            replaced = [self.memories[name] for name in fields.get("replaces", []) if name in self.memories]
            accepted = [
                trusted,
                *map(whole_text, replaced),
                *said,
                *self._lessons,
                *(each.episode.task for each in sources),
            ]
            record = WorkRecord([each.steps for each in sources], self.scope.project.root, "\n".join(accepted))
            doubts, planted = record.check(whole_text(memory))
            memory.files, missing = record.known_files(memory.files)
            ruling = doubting(doubts + missing, planted)
            memory.sources = list(dict.fromkeys([*(id for each in replaced for id in each.sources), *ids]))
        critiques = self.scope.store.critiques.having(id=ids)
        poor = {each.id for each in self.experiences if each.poor}.intersection(ids)
        troubled = [each for each in critiques if each.id in poor] or critiques
        symptoms = Counter(name for each in troubled for name in each.symptoms if name != TRANSIENT_FAILURE)
        usual: dict[str, Any] = {
            "aim": "fix" if poor else "shorten",
            "symptoms": [name for name, _ in symptoms.most_common(3)],
            "labels": sorted({label for each in critiques for label in each.labels}),
        }
        if in_place_of:
            usual |= in_place_of.model_dump(include={"id", "action", "replaces"})
            if in_place_of.reason_code == "needs-a-person":
                ruling = ruling or Ruling("ask", in_place_of.reason, "needs-a-person")
        candidate = Candidate(
            project=self.scope.project.id, origin="reflection", memory=memory, episodes=ids, **usual | fields
        )
        return CandidateDraft(candidate, ruling, in_place_of)

    def record(self, subject: str, evidence: list[Experience], draft: CandidateDraft | None) -> Candidate | None:
        """Note the attempt, and submit its draft."""
        store, candidate = self.scope.store, None
        attempt = ProposalAttempt(
            project=self.scope.project.id, subject=subject, evidence=[each.id for each in evidence]
        )
        with store.transaction():
            if draft and (short := draft.in_place_of):
                if not (candidate := submit_in_place_of(self.scope, short, draft.candidate, draft.ruling)):
                    return None
            elif draft:
                candidate = submit(self.scope, draft.candidate, draft.ruling)
            attempt.candidate = candidate.id if candidate else None
            self._attempts.save(attempt)
        return candidate
