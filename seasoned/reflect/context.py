"""What all kinds of proposal share: the evidence, what has been tried, and the way from an answer to a candidate."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from seasoned.gate.screen import screened
from seasoned.gate.wording import whole_text
from seasoned.llm.model import ANSWER_TOKENS, Answer, Model, render
from seasoned.memory.releases import live_memories
from seasoned.reflect.diagnosis import DiagnosedSymptom, diagnose
from seasoned.reflect.evidence import TRANSIENT_FAILURE, Experience, aim_of, ask_within, experiences, shown
from seasoned.reflect.grounding import WorkRecord, hold_back
from seasoned.store.records import Candidate, Episode, LiveMemory, Memory, MemoryKind, ProposalAttempt
from seasoned.store.store import Scope, Table
from seasoned.workspace.snapshots import Snapshots

LESSON_ROOM, MOST_FINDINGS = 2000, 5  # one lesson of the pool is shown for so many characters of room
UNDECIDED = ("new", "waiting", "review", "quarantined")
REJECTIONS_OF_A_SUBJECT = 4  # with no end to them, chance would let one in


class DueProposal(NamedTuple):
    """A proposal that is due. Only `write` calls the model."""

    subject: str
    evidence: list[Experience]
    write: Callable[[], Candidate | None]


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
        """Not while one is undecided, and after a rejection only with new evidence."""
        tries = self.tried.get(subject, [])
        seen = {id for each in tries for id in each.evidence}
        states = [each.state for each in tries]
        worn_out = states[-REJECTIONS_OF_A_SUBJECT:] == ["rejected"] * REJECTIONS_OF_A_SUBJECT
        return not (worn_out or set(states) & set(UNDECIDED)) and any(each.id not in seen for each in pool)

    @cached_property
    def findings(self) -> list[DiagnosedSymptom]:
        return diagnose(self.scope).findings

    def ask(
        self,
        template: str,
        schema: type[Answer],
        sources: list[Experience],
        pool: Sequence[Experience] = (),
        answer_tokens: int = ANSWER_TOKENS,
        **values: object,
    ) -> Answer:
        """Show the model its `sources` in full, with the lessons and the diagnosis of the whole `pool`."""
        steps = {each.id: self.scope.store.steps(each.id) for each in sources}
        diffs = {each.id: self._diff(each.episode) for each in sources}
        # The episode that is kept back for the gate must teach the writer nothing.
        readable = {each.id: each for each in [*sources, *(each for each in pool if not each.has_case)]}
        lessons = [at.text for each in readable.values() for at in each.critique.lessons if not at.doubts]
        findings = [str(each) for each in self.findings if readable.keys() & each.episodes] if sources else []

        def prompt(room: int) -> str:
            share = room // max(len(sources), 1)
            texts = [
                shown(each.episode, steps[each.id], share, diffs[each.id], each.critique.account) for each in sources
            ]
            about_the_pool = {"lessons": lessons[-room // LESSON_ROOM :], "findings": findings[:MOST_FINDINGS]}
            return render(
                __package__, template, episodes="\n\n".join(texts), room=room // 3, **about_the_pool, **values
            )

        return ask_within(self.model, prompt, schema, self.scope.settings.model.context_chars, answer_tokens)

    def _diff(self, episode: Episode) -> str:
        snapshots, start, end = Snapshots(self.scope.project), episode.start_snapshot, episode.end_snapshot
        return snapshots.diff(start, end) if start and end and snapshots.exists(start) and snapshots.exists(end) else ""

    def record_of(self, sources: Sequence[Experience], trusted: str = "") -> WorkRecord:
        steps = {each.id: self.scope.store.steps(each.id) for each in sources}
        tasks = [each.episode.task for each in sources]
        return WorkRecord(list(steps.values()), self.scope.project.root, "\n".join([trusted, *tasks]))

    def candidate(
        self, memory: Memory | None, sources: list[Experience], record: WorkRecord | None = None, **fields: Any
    ) -> Candidate:
        """A candidate with the model's text as it is. If the record does not bear a line out, it waits for a person."""
        ids, doubts, planted = [each.id for each in sources], list[str](), False
        if memory:
            replaced = [self.memories[name] for name in fields.get("replaces", []) if name in self.memories]
            record = record or self.record_of(sources, "\n".join(map(whole_text, replaced)))
            doubts, planted = record.check(whole_text(memory))
            memory.files, missing = record.known_files(memory.files)
            doubts += missing
            memory.sources = list(dict.fromkeys([*(id for each in replaced for id in each.sources), *ids]))
        troubled = [each for each in sources if each.poor] or sources
        symptoms = Counter(name for each in troubled for name in each.critique.symptoms if name != TRANSIENT_FAILURE)
        usual: dict[str, Any] = {
            "aim": aim_of(sources),
            "symptoms": [name for name, _ in symptoms.most_common(3)],
            "labels": sorted({label for each in sources for label in each.critique.labels}),
        }
        candidate = Candidate(
            project=self.scope.project.id, origin="reflection", memory=memory, episodes=ids, **usual | fields
        )
        return screened(self.scope, hold_back(candidate, doubts, planted))

    def record(self, subject: str, evidence: list[Experience], candidate: Candidate | None) -> None:
        attempt = ProposalAttempt(
            project=self.scope.project.id, subject=subject, evidence=[each.id for each in evidence]
        )
        with self.scope.store.transaction():
            if candidate:
                attempt.candidate = self.scope.store.candidates.save(candidate).id
            self._attempts.save(attempt)
