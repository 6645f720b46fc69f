"""An episode's task, restated so that a replay can start from it alone."""

import re

from pydantic import BaseModel, Field

from seasoned.base.errors import SeasonedError
from seasoned.base.text import clip
from seasoned.llm.model import Model, ask, render
from seasoned.store.records import Episode, Step

MAX_TASK_CHARS = 20_000
_ASKS_FOR_NOTHING = re.compile(
    r"(?:(?:y|yes|yep|ok|okay|sure|thanks|thank you|great|good|nice|perfect|lgtm|please|now|and|then|continue|proceed"
    r"|go on|go ahead|keep going|do it|try again|looks good|(?:commit|push)(?: it| this| that)?)\b[\s,.!]*)*",
    re.I,
)


class Restatement(BaseModel):
    task: str = Field(min_length=1)


class Rubric(Restatement):
    criteria: list[str] = Field(min_length=1, max_length=8)


def requests(episode: Episode, steps: list[Step]) -> list[str]:
    """What the user asked for. Corrections stay out: they are the lesson that a replay must show."""
    said = [step.input.strip() for step in steps if step.kind == "prompt"]
    if not said or _ASKS_FOR_NOTHING.fullmatch(said[0][:200]):  # "continue" carries on an earlier request
        said.insert(0, episode.task.strip())
    wanted = [text for text in said if not _ASKS_FOR_NOTHING.fullmatch(text[:200])]
    return list(dict.fromkeys(wanted))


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
