"""What led up to a recorded moment, and the memory that an agent would have had there."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from typing import NamedTuple

from seasoned.base.redact import safe_clip
from seasoned.base.text import clip
from seasoned.cases.reviewer import digest
from seasoned.lessons.history import recorded_steps
from seasoned.llm.model import render
from seasoned.memory import library
from seasoned.probes.actions import ProbeAnswer
from seasoned.probes.choose import Cut
from seasoned.recall.delivery import briefing, skills_for, tips_after
from seasoned.replay.arms import Arm, make_home, make_template
from seasoned.store.record_base import Evidence
from seasoned.store.records import Episode, Step
from seasoned.store.store import Scope, Store
from seasoned.workspace.scratch import scratch_folder

LAST_STEPS, LAST_PROMPTS = 8, 3
SCENE_CHARS, BRIEF_CHARS, LONGEST_SKILL = 6000, 1800, 1500
SAID = ("prompt", "correction")


class Scene(NamedTuple):
    cut: Cut
    steps: list[Step]  # the user's words and the last steps before the cut
    recorded: ProbeAnswer  # what the agent did next

    @property
    def prompts(self) -> list[str]:
        return [step.input for step in self.steps if step.kind in SAID]

    @property
    def was_dictated(self) -> bool:
        """The user had just named the action, so no lesson could sway it."""
        return self.recorded.input.strip() in self.prompts[-1]

    def told(self, room: int = SCENE_CHARS) -> str:
        task = next(iter(self.prompts), "")
        return digest(Episode(project="", root="", source="import", task=task), self.steps, room).partition("Steps:\n")[
            2
        ]


def scene_at(scope: Scope, cut: Cut) -> Scene | None:
    """None if the steps are no longer on record, or do not show what was asked."""
    steps = [step for step in recorded_steps(scope, cut.conversation, cut.time) if step.kind != "memory"]
    at = [number for number, step in enumerate(steps) if step.time == cut.time and step.kind in ("shell", "edit")]
    if not at:
        return None
    end = at[0]
    if cut.at_finish:
        end = next((n for n in range(at[-1], len(steps)) if steps[n].kind in SAID), len(steps))
    before = steps[:end]
    following = (before[-1] if before[-1].kind == "message" else None) if cut.at_finish else steps[end]
    while before and before[-1].kind == "message":  # it belongs to the action that is left out
        before.pop()
    said = [step for step in before if step.kind in SAID]
    kept = {id(step) for step in (*said[:1], *said[-LAST_PROMPTS:], *before[-LAST_STEPS:])}
    shown = [_redacted(step) for step in before if id(step) in kept]
    return Scene(cut, shown, ProbeAnswer.of(following and _redacted(following))) if said else None


def _redacted(step: Step) -> Step:
    """A transcript's steps are as the host saved them, and a secret must go before a cut can split it."""
    texts = {part: safe_clip(getattr(step, part), SCENE_CHARS) for part in ("input", "output")}
    return step.model_copy(update=texts)


@contextmanager
def served_by(scope: Scope, arms: list[Arm], labels: dict[str, Evidence]) -> Iterator[list[Scope]]:
    """A scratch store for each arm, from which memory is delivered as it is live. That depends on its label."""
    with scratch_folder() as scratch, ExitStack() as stores:
        template, scopes = make_template(scope, scratch), []
        for number, arm in enumerate(arms):
            make_home(scratch / str(number), template, arm.contents, scope.project, labels)
            scopes.append(Scope(stores.enter_context(closing(Store(scratch / str(number)))), scope.project))
        yield scopes


def prompt_for(scene: Scene, arm: Scope) -> str:
    """A probe cannot load a skill, so one that the prompt hook would suggest is given whole."""
    connection, project = arm.store.connection, arm.project
    memory = [briefing(connection, project, with_index=False).text]
    for name in skills_for(connection, project, scene.prompts[-1]).names:
        memory.append(clip(library.load(arm, name), LONGEST_SKILL))
    seen: set[str] = set()
    for step in scene.steps:
        if step.kind in ("shell", "mcp"):
            tool, line = ("shell", step.input) if step.kind == "shell" else (step.tool, "")
            memory.append(tips_after(connection, project.id, tool, line, step.output, step.failed, step.cwd, seen).text)
    return render(__package__, "next_action", memory="\n\n".join(filter(None, memory)), steps=scene.told())
