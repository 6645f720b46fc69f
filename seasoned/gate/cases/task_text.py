"""An episode's task, restated so that a replay can start from it alone."""

from itertools import dropwhile

from pydantic import BaseModel, Field

from seasoned.base.errors import SeasonedError
from seasoned.base.text import clip, is_terse
from seasoned.llm.model import Model, ask, render
from seasoned.memory.store.records import Episode, Step

MAX_TASK_CHARS = 20_000


class Restatement(BaseModel):
    task: str = Field(min_length=1)


class Rubric(Restatement):
    criteria: list[str] = Field(min_length=1, max_length=8)


def requests(episode: Episode, steps: list[Step]) -> list[str]:
    """What the user asked for. Corrections stay out: they are the lesson that a replay must show."""
    task = episode.task.strip()
    if any(step.kind == "correction" and step.input.strip() == task for step in steps):
        return []  # it only puts the episode before it right
    said = [step.input.strip() for step in _until_the_last_change(episode, steps) if step.kind == "prompt"]
    if not said or is_terse(said[0], task):  # "continue" carries on an earlier request
        said = [task, *dropwhile(lambda text: is_terse(text, task), said)]
    return list(dict.fromkeys(filter(None, said)))


def _until_the_last_change(episode: Episode, steps: list[Step]) -> list[Step]:
    """What is said afterwards, such as thanks or "commit it", is no part of the task."""
    end, tree = len(steps), None
    for at, step in enumerate(steps):
        tree = step.snapshot or tree
        if step.kind == "edit" or (step.kind == "shell" and tree and tree != episode.end_snapshot):
            end = at
    return steps[:end]


def standalone_task(episode: Episode, steps: list[Step], model: Model | None, max_chars: int) -> str:
    said = requests(episode, steps)
    if model and len(said) > 1:
        try:
            return ask(model, _prompt(said, max_chars, with_rubric=False), Restatement).task[:MAX_TASK_CHARS]
        except SeasonedError:
            pass  # a proven case is not made to wait for a model: the user's own words will do
    return clip("\n\nAlso: ".join(said), MAX_TASK_CHARS)


def write_rubric(said: list[str], model: Model, max_chars: int) -> Rubric:
    """Have a model write a rubric from the request alone, so that it favours no particular solution."""
    rubric = ask(model, _prompt(said, max_chars, with_rubric=True), Rubric)
    rubric.task = clip(said[0] if len(said) == 1 else rubric.task, MAX_TASK_CHARS)
    return rubric


def _prompt(said: list[str], max_chars: int, with_rubric: bool) -> str:
    said = said[:1] + said[1:][-19:]
    return render(
        __package__, "restate", said=[clip(text, max_chars // len(said)) for text in said], with_rubric=with_rubric
    )
