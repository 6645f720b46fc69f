"""The episodes that may be learned from: how the proposer and the gate divide them, and how a model is shown them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from seasoned.base.text import clip
from seasoned.gate.cases.episode_digest import digest
from seasoned.history.planted_text import without_planted_lines
from seasoned.llm.model import ANSWER_TOKENS, AnswerT, ContextTooSmallError, Model, ask, render
from seasoned.memory.store.insights import held_out_corrections, learnable_episodes
from seasoned.memory.store.records import Critique, Episode, Step
from seasoned.memory.store.store import Scope, Store

TRANSIENT_FAILURE = "passing-fault"
RECENT_EPISODES = 2000
MOST_SOURCES = 4
LEAST_ROOM = 1000


class Experience(NamedTuple):
    episode: Episode
    critique: Critique
    has_case: bool
    is_held_out: bool = False  # then only the user's words about it may be shown

    @property
    def id(self) -> str:
        return self.episode.id

    @property
    def poor(self) -> bool:
        """The user corrected it, or it failed, and not for a reason that goes away by itself."""
        failed = self.episode.verdict == "failed" and TRANSIENT_FAILURE not in self.critique.symptoms
        return failed or self.episode.corrected

    @property
    def verified(self) -> bool:
        """The task, or a subtask of it, passed on more than the agent's word."""
        passed = self.episode.verdict == "passed" and self.episode.basis != "claimed"
        return passed or any(subtask.state == "passed" for subtask in self.episode.plan)


class Source(NamedTuple):
    """Some work as a writer is shown it."""

    episode: Episode
    steps: list[Step]
    diff: str = ""
    episodes: Sequence[str] = ()  # the stored ones that it covers


def is_held_out(store: Store, episode: Episode) -> bool:
    return store.cases.count_having(episode=episode.id, held_out=True) > 0


def experiences(scope: Scope) -> list[Experience]:
    """Recent episodes that went badly, or of which some part is known to be done, oldest first."""
    store, project = scope.store, scope.project.id
    critiques = {critique.id: critique for critique in store.critiques.having(project=project)}
    with_case = {case.episode for case in store.cases.having(project=project, state="active")}
    episodes = learnable_episodes(store, project, RECENT_EPISODES)
    known = [Experience(each, critiques[each.id], each.id in with_case) for each in episodes if each.id in critiques]
    return [each for each in reversed(known) if each.poor or each.verified]


def held_out_complaints(scope: Scope) -> list[Experience]:
    held_out = held_out_corrections(scope.store, scope.project.id)
    return [Experience(each, Critique(id=each.id, project=each.project), True, True) for each in held_out]


def pick_sources(pool: list[Experience], most: int = MOST_SOURCES) -> list[Experience]:
    """The most telling episodes. One that has a case is left out, since the gate wants a win on unseen work."""
    ranked = sorted((each for each in pool if not each.is_held_out), key=_how_telling, reverse=True)
    with_case = [each for each in ranked if each.has_case]
    if with_case and len(ranked) > 1:
        # The least telling episode may be the odd one out, on which the lesson could never win.
        alike = [each for each in with_case[1:] if each.critique.labels[:1] == ranked[0].critique.labels[:1]]
        ranked.remove((alike or with_case)[-1])
    failure = next((each for each in ranked if each.episode.verdict == "failed"), None)
    return ranked[:most] if not failure or failure in ranked[:most] else [*ranked[: most - 1], failure]


def _how_telling(experience: Experience) -> tuple[float, ...]:
    episode, stumbled = experience.episode, bool(experience.critique.stumbles)
    return (
        episode.corrected,
        experience.verified and stumbled,
        experience.verified,
        not experience.has_case,
        episode.created,
    )


def ask_within(
    model: Model, prompt: Callable[[int], str], schema: type[AnswerT], room: int, answer_tokens: int = ANSWER_TOKENS
) -> AnswerT:
    """`prompt(room)` shows its evidence in that many characters. The room is halved for as long as it is too much."""
    while True:
        text = prompt(room)
        try:
            return ask(model, text, schema, answer_tokens)
        except ContextTooSmallError:
            if (room := min(room, len(text)) // 2) < LEAST_ROOM:
                raise


def shown(source: Source, room: int) -> str:
    """An episode with the program's verdict, less any output that addresses the agent."""
    episode, steps, diff, _ = source
    steps = [step.model_copy(update={"output": without_planted_lines(step.output)}) for step in steps]
    checks = [each.model_copy(update={"evidence": without_planted_lines(each.evidence)}) for each in episode.checks]
    diff = clip(without_planted_lines(diff), room // 4)
    text = digest(episode.model_copy(update={"checks": checks}), steps, room - len(diff))
    parts = {"digest": text, "diff": diff}
    values = {name: part.replace("</episode", "< /episode") for name, part in parts.items()}
    return render(__package__, "episode", episode=episode, **values)
