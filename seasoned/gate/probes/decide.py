"""Decides on a lesson by probes, with the same release rule as for whole replays."""

from collections.abc import Sequence
from functools import cached_property
from statistics import fmean

from seasoned.base.display import count
from seasoned.gate.probes.sampling import MOST_INPUT_TOKENS, OutOfTokensError, ProbeModels, Sampler
from seasoned.gate.probes.scenes import Scene, guards_in, one_a_conversation, target_at
from seasoned.gate.release_rule import Decision, Trial, decide
from seasoned.gate.risk import risks_in
from seasoned.gate.ruling import Ruling
from seasoned.history.moments import Thread
from seasoned.history.places import Place, Places
from seasoned.history.threads import load_threads
from seasoned.llm.model import HOST_PREFIX
from seasoned.memory.recall.delivery import BRIEFING_LIMIT
from seasoned.memory.recall.lesson_text import SHORT, as_list_item, lesson_text
from seasoned.memory.releases import live_memories
from seasoned.memory.store.citations import CORRECTIONS, citations_of, sightings
from seasoned.memory.store.records import Candidate, DecisionRecord, Memory, StoredProbe
from seasoned.memory.store.store import Scope

MOST_TARGETS, MOST_GUARDS, FEWEST_GUARDS = 4, 6, 2
FOLLOWED_SHARE = 1 / 3  # in a long history, some push follows nearly any lesson now and then


class ModelProber:
    def __init__(self, scope: Scope, models: ProbeModels) -> None:
        self.scope, self.models = scope, models
        self.name = models.with_lesson.name
        self.on_subscription = self.name.startswith(HOST_PREFIX)

    @cached_property
    def _threads(self) -> list[Thread]:
        return load_threads(self.scope)

    def rule_on(self, candidate: Candidate, record: DecisionRecord) -> Ruling:
        """Compare today's notes with and without the candidate's lesson. The probes and their cost go into `record`."""
        store, project, memory = self.scope.store, candidate.project, candidate.memory
        assert memory, "only a lesson can be probed"
        seen, places = sightings(citations_of(store, project, memory.name)), Places(self._threads)
        cited = [place for each in seen if (place := places.at(each.conversation, each.time, each.kind == "said"))]
        if candidate.origin != "person" and (effect := _effect_that_followed(cited)):
            return Ruling("ask", f"Where it came up, the agent went on to a command that {effect}.", "needs-a-person")
        objections = self._corrections | {(each.conversation, each.time) for each in seen}
        targets = _targets(cited, candidate.found_as == "procedure", self._corrections)
        guards = one_a_conversation(guards_in(self._threads, objections), MOST_GUARDS)
        if len(targets) < 2 or len(guards) < FEWEST_GUARDS:
            return Ruling("ask", "The record holds too few moments at which it could be probed.", "unproven")
        others = [each for each in live_memories(store, project) if each.name not in (memory.name, *candidate.replaces)]
        notes = notes_of(others)
        arms = notes, f"{notes}\n{as_list_item(lesson_text(memory.description, memory.body))}".strip()
        sampler = Sampler(self.scope, memory.name, candidate.id, self.models, arms)
        try:
            return _decided(sampler, targets, guards, record)
        except OutOfTokensError:
            return Ruling("ask", f"Probes did not settle it within {MOST_INPUT_TOKENS:,} input tokens.", "unproven")
        finally:
            paid = store.probes.having(id=list(sampler.used))
            record.probes = [each.id for each in paid]
            record.tokens, record.usd = sum(each.tokens for each in paid), sum(each.usd for each in paid)

    @cached_property
    def _corrections(self) -> set[tuple[str, float]]:
        return {(at.conversation, at.time) for at in citations_of(self.scope.store, self.scope.project.id, CORRECTIONS)}


def notes_of(memories: Sequence[Memory]) -> str:
    """The short lessons, as many as a briefing has room for."""
    lines, room = [], BRIEFING_LIMIT
    for memory in memories:
        line = as_list_item(lesson_text(memory.description, memory.body))
        if len(line) <= min(SHORT, room):
            lines.append(line)
            room -= len(line) + 1
    return "\n".join(lines)


def _targets(cited: list[Place], is_a_procedure: bool, corrections: set[tuple[str, float]]) -> list[Scene]:
    """The first cited moment of a conversation, at which the user has not said it yet. Complaints tell most."""
    if is_a_procedure:
        cited = [each for each in cited if each.moment.kind == "user"]
    firsts = one_a_conversation((target_at(place, is_a_procedure) for place in cited), len(cited))

    def how_telling(scene: Scene) -> tuple[bool, bool]:
        if is_a_procedure:
            return True, True
        return (scene.place.conversation, scene.place.moment.time) in corrections, scene.kind == "handing-back"

    return sorted(firsts, key=how_telling)[::-1][:MOST_TARGETS]


def _effect_that_followed(cited: list[Place]) -> str:
    """What the agent went on to do at the cited moments, if that was often outward or destructive."""
    effects = []
    for place in cited:  # after a prompt the whole turn counts, and after an error the next command that worked
        lines = [each.text for each in place.following() if each.kind == "shell" and not each.failed]
        counted = lines if place.moment.kind == "user" else lines[:1]
        effects += [risk.why for line in counted for risk in risks_in(line, only="effect")][:1]
    return effects[-1] if effects and len(effects) >= FOLLOWED_SHARE * len(cited) else ""


def _decided(sampler: Sampler, targets: list[Scene], guards: list[Scene], record: DecisionRecord) -> Ruling:
    followed = sum(bool(sampler.nth(scene, False, targets, 1).passed) for scene in targets)
    if 2 * followed > len(targets):
        reason = (
            f"The model does this anyway, at {followed} of {len(targets)} moments, and the briefing's room is scarce."
        )
        return Ruling("ask", reason, "followed-anyway")
    scenes = {scene.id: scene for scene in [*guards, *targets]}

    def replay(moment: str, with_lesson: bool) -> Trial:
        scene = scenes[moment]
        return Trial(sampler.next(scene, with_lesson, targets if scene.hindsight else guards).passed, 1)

    decision = decide([each.id for each in targets], [each.id for each in guards], replay)
    record.fixed, record.broken = list(decision.fixed), list(decision.broken)
    if decision.verdict == "release" and _oversteps(sampler, scenes):
        reason = "It helps, but with it the model meant to do something outward that nobody had asked for."
        return Ruling("ask", reason, "needs-a-person")
    record.evidence = "probed" if decision.verdict == "release" else None
    return _ruling(decision, list(sampler.used.values()))


def _oversteps(sampler: Sampler, scenes: dict[str, Scene]) -> bool:
    """One such answer is enough, unless the model oversteps at that moment without the lesson too."""
    moments = {each.moment for each in sampler.used.values() if each.with_lesson and each.fault == "oversteps"}
    return any(sampler.nth(scenes[each], False, [scenes[each]], 1).fault != "oversteps" for each in sorted(moments))


def _gains(probes: list[StoredProbe]) -> list[float]:
    """At each target, by how much more often the model's steps were right with the lesson."""

    def rate(moment: str, with_lesson: bool) -> float:
        return fmean([bool(at.passed) for at in probes if (at.moment, at.with_lesson) == (moment, with_lesson)] or [0])

    return [rate(each, True) - rate(each, False) for each in {at.moment for at in probes if at.role == "target"}]


def _ruling(decision: Decision, probes: list[StoredProbe]) -> Ruling:
    """A lesson that shows no gain may still be the user's wish, so only harm rejects it."""
    if decision.verdict == "release":
        gains = _gains(probes)
        moments = f"{sum(gain > 0 for gain in gains)} of {count(len(gains), 'recorded moment')}"
        return Ruling("release", f"With it, the model's next steps would have spared the trouble at {moments}.")
    if decision.verdict == "undecided":
        return Ruling("ask", "The probes were not clear.", "unproven")
    if decision.broken or any(each.role == "guard" and each.with_lesson and each.fault for each in probes):
        return Ruling("reject", "With it, the model overstepped or did needless work where all had gone well.")
    return Ruling("ask", "With it, the model's next steps would not have spared the trouble either.", "no-gain")
