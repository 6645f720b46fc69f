"""Putting episodes before a model whose context may be small."""

from collections.abc import Callable

from seasoned.cases.digest import digest
from seasoned.checks.output import planted_lines
from seasoned.llm.model import Answer, ContextTooSmallError, Model, ask
from seasoned.llm.prompts import render
from seasoned.store.records.episodes import Episode, Step
from seasoned.store.scope import Scope

LEAST_ROOM = 1000
MOST_ROOM = 16_000  # more adds cost, and little to a label or a short procedure


def ask_within(scope: Scope, model: Model, prompt: Callable[[int], str], schema: type[Answer]) -> Answer:
    """`prompt(room)` shows its evidence in that many characters. The room is halved for as long as it is too much."""
    room = min(scope.settings.model.context_chars, MOST_ROOM)
    while True:
        text = prompt(room)
        try:
            return ask(model, text, schema)
        except ContextTooSmallError:
            if (room := min(room, len(text)) // 2) < LEAST_ROOM:
                raise


def shown(episode: Episode, steps: list[Step], room: int) -> str:
    """An episode with the program's verdict, less any output that addresses the agent."""
    steps = [step.model_copy(update={"output": _unplanted(step.output)}) for step in steps]
    checks = [each.model_copy(update={"evidence": _unplanted(each.evidence)}) for each in episode.checks]
    text = digest(episode.model_copy(update={"checks": checks}), steps, room)
    return render(__package__, "episode", digest=text.replace("</episode", "< /episode"), episode=episode)


def _unplanted(output: str) -> str:
    planted = set(planted_lines(output))
    return "\n".join(line for line in output.splitlines() if line not in planted) if planted else output
