"""What all kinds of proposal share: the evidence, what has been tried, and the way from an answer to a candidate."""

from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from seasoned.gate.planted_text import PlantedText
from seasoned.llm.model import Answer, Model, render
from seasoned.memory.releases import live_memories
from seasoned.reflect.evidence import TRANSIENT_FAILURE, Experience, aim_of, ask_within, experiences, shown
from seasoned.reflect.skill_text import EpisodeCommands
from seasoned.reflect.text import generalise, placeholders
from seasoned.store.records import Candidate, LiveMemory, Memory, MemoryKind, ProposalAttempt
from seasoned.store.store import Scope, Table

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

    def ask(self, template: str, schema: type[Answer], sources: list[Experience], **values: object) -> Answer:
        steps = {each.id: self.scope.store.steps(each.id) for each in sources}
        values["dictated"] = self.commands(sources).dictated

        def prompt(room: int) -> str:
            share = room // (len(sources) + 1)
            texts = [shown(each.episode, steps[each.id], share) for each in sources]
            return render(__package__, template, episodes="\n\n".join(texts), room=max(share, room // 3), **values)

        return ask_within(self.scope, self.model, prompt, schema)

    def commands(self, sources: list[Experience]) -> EpisodeCommands:
        return EpisodeCommands.of(
            [(each, self.scope.store.steps(each.id)) for each in sources], self.cleaner(sources, [])
        )

    def cleaner(self, sources: list[Experience], pool: list[Experience], trusted: str = "") -> Callable[[str], str]:
        """A filter for a model's sentences: it empties those that came from output, and generalises the others."""
        detectors = [
            PlantedText(self.scope.store.steps(each.id), f"{trusted}\n{each.episode.task}") for each in sources
        ]
        tasks = {each.id: each.episode.task for each in [*sources, *pool[-10:]]}
        literals = {key: value for key, value in placeholders(list(tasks.values())).items() if key not in trusted}
        return lambda text: "" if any(each.is_tainted(text) for each in detectors) else generalise(text, literals)

    def candidate(self, memory: Memory | None, sources: list[Experience], **fields: Any) -> Candidate:
        ids = [each.id for each in sources]
        if memory:
            replaced = [self.memories[name] for name in fields.get("replaces", []) if name in self.memories]
            memory.sources = list(dict.fromkeys([*(id for each in replaced for id in each.sources), *ids]))
        troubled = [each for each in sources if each.poor] or sources
        symptoms = Counter(name for each in troubled for name in each.critique.symptoms if name != TRANSIENT_FAILURE)
        usual: dict[str, Any] = {
            "aim": aim_of(sources),
            "symptoms": [name for name, _ in symptoms.most_common(3)],
            "labels": sorted({label for each in sources for label in each.critique.labels}),
        }
        return Candidate(
            project=self.scope.project.id, origin="reflection", memory=memory, episodes=ids, **usual | fields
        )

    def record(self, subject: str, evidence: list[Experience], candidate: Candidate | None) -> None:
        attempt = ProposalAttempt(
            project=self.scope.project.id, subject=subject, evidence=[each.id for each in evidence]
        )
        with self.scope.store.transaction():
            if candidate:
                attempt.candidate = self.scope.store.candidates.save(candidate).id
            self._attempts.save(attempt)
