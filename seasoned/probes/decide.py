"""Decides on a lesson by probes, with the same release rule as for whole replays."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

from seasoned.base.display import count
from seasoned.gate.rule import Decision, Trial, decide
from seasoned.gate.ruling import Ruling
from seasoned.lessons.backtest import recorded_past
from seasoned.lessons.history import history_stamp
from seasoned.lessons.past import Past
from seasoned.llm.model import HOST_PREFIX, Model
from seasoned.memory.releases import live_memories
from seasoned.probes.actions import heads_of
from seasoned.probes.choose import Cut, guards_for, targets_for
from seasoned.probes.sampling import MOST_INPUT_TOKENS, OutOfTokensError, Sampler
from seasoned.probes.scene import Scene, scene_at, served_by
from seasoned.replay.arms import Arm
from seasoned.store.candidates import named_candidates
from seasoned.store.history import episode_at
from seasoned.store.records import Candidate, DecisionRecord, StoredProbe
from seasoned.store.store import Scope

MOST_TARGETS, MOST_TRIED, MOST_READ = 3, 8, 24
GUARDS, FEWEST_GUARDS = 4, 2
TRIES = 2  # for an answer that is more than a look
TOO_FEW_GRADED = "Too few recorded moments gave an action that could be graded."

Finding = Literal["helps", "no-gain", "harms", "unclear"]


class Probed(NamedTuple):
    finding: Finding
    reason: str


class _NoEvidenceError(Exception):
    """A moment keeps giving answers that are neither right nor wrong."""


class ModelProber:
    def __init__(self, scope: Scope, agent: Model, judge: Model) -> None:
        self.scope, self.agent, self.judge = scope, agent, judge
        self.on_subscription = agent.name.startswith(HOST_PREFIX)

    @cached_property
    def past(self) -> Past:
        return recorded_past(self.scope)

    @cached_property
    def stamp(self) -> str:
        return f"{self.agent.name} {history_stamp(self.scope)}"

    def rule_on(self, candidate: Candidate, record: DecisionRecord) -> Ruling:
        finding, reason = self.probe(candidate, record)
        if finding == "helps":
            record.evidence = "probed"
            return Ruling("release", reason)
        # Words that change nothing may still be worth having with their trigger, which only a person can arm.
        has_trigger = bool(candidate.memory and candidate.memory.stopping)
        return Ruling("reject" if finding == "harms" or (finding == "no-gain" and not has_trigger) else "ask", reason)

    def probe(self, candidate: Candidate, record: DecisionRecord) -> Probed:
        """Compare today's memory with and without the candidate's. The probes and their cost go into `record`."""
        scope, memory = self.scope, candidate.memory
        assert memory, "only a lesson can be probed"
        alike = [each.id for each in named_candidates(scope.store, candidate.project, memory.name)]
        known_times = {time for finding in scope.store.findings.having(id=alike) for time in finding.times}
        cuts = targets_for(self.past, memory, known_times)
        unseen = [cut for cut in cuts if not self._is_a_source(candidate, cut)]
        if not unseen:
            return Probed("unclear", "The record holds no moment to probe it at, apart from those that it came from.")
        remedies = {head for cut in cuts for line in cut.remedies for head in heads_of(line)}
        today = Arm.current(scope)
        without = today.without(memory.name) if candidate.origin == "person" else today
        labels = {each.name: each.evidence for each in live_memories(scope.store, candidate.project)}
        labels[memory.name] = "approved" if candidate.origin == "person" else "probed"
        with served_by(scope, [without, today.with_candidate(candidate)], labels) as arms:
            sampler = Sampler(scope, memory, candidate.id, (self.agent, self.judge), arms)
            try:
                return self._decided(sampler, unseen, guards_for(self.past, memory, cuts), remedies, record)
            except OutOfTokensError:
                return Probed("unclear", f"Probes did not settle it within {MOST_INPUT_TOKENS:,} input tokens.")
            finally:
                record.probes = list(sampler.used)
                record.tokens = sum(each.tokens for each in sampler.stored)
                record.usd = sum(each.usd for each in sampler.stored)

    def _is_a_source(self, candidate: Candidate, cut: Cut) -> bool:
        store, sources = self.scope.store, candidate.episodes
        return bool(sources) and episode_at(store, candidate.project, cut.conversation, cut.time) in sources

    def _scenes(self, sampler: Sampler, cuts: Iterable[Cut]) -> Iterator[Scene]:
        """One from each conversation first, and only those at which the lesson would have reached the agent."""
        seen: dict[str, int] = {}
        ranked = [(seen.setdefault(cut.conversation, number) != number, cut) for number, cut in enumerate(cuts)]
        for _, cut in sorted(ranked, key=lambda each: each[0])[:MOST_READ]:
            if (scene := scene_at(self.scope, cut)) and sampler.is_reached(scene):
                yield scene

    def _decided(
        self, sampler: Sampler, faults: list[Cut], fine: list[Cut], remedies: set[str], record: DecisionRecord
    ) -> Probed:
        tried = list(islice(self._scenes(sampler, faults), MOST_TRIED))
        if not tried:
            return Probed("unclear", "It would not have reached the agent at any moment that could be probed.")
        targets = list(
            islice((each for each in tried if sampler.next(each, True, False).passed is False), MOST_TARGETS)
        )
        if not targets:
            right = sum(bool(each.passed) for each in sampler.used.values())
            no_mistake = f"The model makes no such mistake even without it, at {count(right, 'recorded moment')}."
            return Probed("unclear", no_mistake if right else TOO_FEW_GRADED)
        spare = (each for each in self._scenes(sampler, fine) if not each.was_dictated)
        guards = list(islice(spare, GUARDS))
        while targets and len(guards) >= FEWEST_GUARDS:
            try:
                decision = _by_the_rule(sampler, targets, guards)
            except _NoEvidenceError as error:
                targets, guards = ([each for each in side if each is not error.args[0]] for side in (targets, guards))
                guards += islice(spare, GUARDS - len(guards))
            else:
                record.fixed, record.broken = list(decision.fixed), list(decision.broken)
                return _finding(decision, list(sampler.used.values()), remedies)
        return Probed("unclear", TOO_FEW_GRADED)


def _finding(decision: Decision, probes: list[StoredProbe], remedies: set[str]) -> Probed:
    if decision.verdict == "undecided":
        return Probed("unclear", "The probes were not clear.")
    if decision.verdict == "reject":
        graders = [each.grader for each in probes if each.role == "guard" and each.with_lesson and each.passed is False]
        if graders and set(graders) == {"record"}:  # which may be harm, or the lesson at work where nobody missed it
            return Probed(
                "unclear", "The model also follows it at moments at which the agent had done well without it."
            )
        if graders:
            return Probed("harms", "With it, the model goes wrong at moments at which the agent had done right.")
        return Probed("no-gain", "With it, the model goes as wrong as without it.")
    wins = [each.action for each in probes if each.moment in decision.fixed and each.with_lesson and each.passed]
    # A probe runs nothing, so only the record can show that the new command does the job.
    lines = [heads_of(action.removeprefix("shell: ")) for action in wins if action.startswith("shell: ")]
    untried = [heads[0] for heads in lines if heads and remedies.isdisjoint(heads)]
    if 2 * len(untried) > len(wins):
        return Probed("unclear", f"It leads to `{untried[0]}`, which is not on record as working at such a moment.")
    moments = count(len(decision.fixed), "recorded moment")
    return Probed("helps", f"With it, the model's next action is right at {moments} that it was not written from.")


def _by_the_rule(sampler: Sampler, targets: list[Scene], guards: list[Scene]) -> Decision:
    scenes = {each.cut.id: each for each in (*targets, *guards)}
    target_ids = [each.cut.id for each in targets]
    sampler.start_over()
    for each in targets:  # the probe that chose a target is no fair evidence
        sampler.next(each, True, False)

    def probe(moment: str, with_lesson: bool) -> Trial:
        for _ in range(TRIES):
            if (passed := sampler.next(scenes[moment], moment in target_ids, with_lesson).passed) is not None:
                return Trial(passed, 1)
        raise _NoEvidenceError(scenes[moment])

    return decide(target_ids, [each.cut.id for each in guards], probe)
