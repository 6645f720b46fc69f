"""An episode as a model reads it: numbered, and shortened so that errors and evidence are the last to go."""

import re

from seasoned.base.error_lines import is_error_line
from seasoned.base.output import without_colour
from seasoned.base.shell.check_kinds import is_check
from seasoned.base.shell.invocation import only_reads
from seasoned.base.text import clip
from seasoned.memory.store.records import Episode, Step

LONGEST_STEP, SHORTEST_STEP = 3000, 160
LAST_STEPS = 4  # how work ended says most about whether it is done
GAP_CHARS = 32
STEPS_WORTH_READING = 30  # so many telling steps say more than scraps of a hundred


def numbered(steps: list[Step]) -> dict[int, Step]:
    """The steps by the numbers that a digest gives them."""
    return dict(enumerate((step for step in steps if step.kind != "memory"), 1))


def digest(episode: Episode, steps: list[Step], max_chars: int) -> str:
    is_repeated = any(step.input == episode.task for step in steps[:3])
    head = f"Task: {clip(episode.task, 200 if is_repeated else max_chars // 5)}\n\nSteps:"
    claim = clip(f"{episode.outcome or ''} {episode.summary}".strip(), max_chars // 10)
    results = "\n".join(
        f"Our own run of {clip(str(result.check), 200)}: {result.verdict}. "
        + _telling(result.evidence, 1000 if result.verdict == "failed" else 300)
        for result in episode.checks
    )
    tail = "\n".join(filter(None, [claim and f"The agent claims: {claim}", clip(results, max_chars // 6)]))
    body = _fitted(numbered(steps), max_chars - len(head) - len(tail) - 3)
    return f"{head}\n{body}\n\n{tail}".strip()[:max_chars]


def _fitted(steps: dict[int, Step], room: int) -> str:
    """Shorten all steps, the lesser ones most; if that is not enough, leave the lesser ones out."""
    weights = {number: _weight(step, steps.get(number + 1), len(steps) - number) for number, step in steps.items()}
    said = _users_words(steps, room // 2)
    size, least = LONGEST_STEP, min(max(room // STEPS_WORTH_READING, 2 * SHORTEST_STEP), LONGEST_STEP)
    while True:
        shown = {n: _at_size(n, step, size * weights[n] // 4, weights[n]) for n, step in steps.items()} | said
        if sum(len(text) + 1 for text in shown.values()) <= room:
            return "\n".join(shown.values()) or "(none were recorded)"
        if size <= least:
            break
        size = max(size * 2 // 3, least)
    kept, room = [], room - GAP_CHARS
    for number in sorted(steps, key=lambda number: (number in said, weights[number], number), reverse=True):
        if (cost := len(shown[number]) + GAP_CHARS) <= room:
            kept.append(number)
            room -= cost
    lines, previous = [], 0
    for number in [*sorted(kept), len(steps) + 1]:
        if number > previous + 1:
            lines.append(f"({number - previous - 1} steps left out)")
        lines += [shown[number]] if number in shown else []
        previous = number
    return "\n".join(lines)


def _users_words(steps: dict[int, Step], room: int) -> dict[int, str]:
    """What the user said, whole. Only if that does not fit are the longest messages cut, which are usually pasted."""
    said = sorted((len(step.input), n) for n, step in steps.items() if step.kind in ("prompt", "correction"))
    shown = {}
    for position, (_, number) in enumerate(said):
        shown[number] = _shown(number, steps[number], max(room // (len(said) - position), SHORTEST_STEP))
        room -= len(shown[number])
    return shown


def _weight(step: Step, following: Step | None, from_the_end: int) -> int:
    is_answered = step.kind == "message" and following and following.kind in ("prompt", "correction")
    if step.kind in ("prompt", "correction") or is_answered or from_the_end < LAST_STEPS:
        return 4
    if step.failed or step.exit_code or (step.kind == "shell" and is_check(step.input[:1000])):
        return 3
    return 2 if step.kind in ("edit", "mcp") or (step.kind == "shell" and not only_reads(step.input[:1000])) else 1


def _at_size(number: int, step: Step, size: int, weight: int) -> str:
    """A scrap of a file that was only looked at says nothing, so then only the look itself is shown."""
    if weight == 1 and size < 2 * SHORTEST_STEP:
        step = step.model_copy(update={"output": ""})
    return _shown(number, step, max(size, SHORTEST_STEP))


def _shown(number: int, step: Step, size: int) -> str:
    label = {"prompt": "user", "correction": "user corrects", "message": "agent says", "shell": "$"}.get(
        step.kind, clip(step.tool or step.kind, 60)
    )
    status = f" (exit {step.exit_code})" if step.exit_code else " (failed)" if step.failed else ""
    given = clip(step.input, max(size * 3 // 5, size - len(step.output)))
    output = _telling(step.output, size - len(given))
    # Indenting keeps a step's own text from passing for the start of another step.
    return re.sub(r"\s*\n", "\n  ", f"[{number}] {label} {given}{status}" + (f"\n-> {output}" if output else ""))


def _telling(output: str, size: int) -> str:
    """The start and the end of an output, and errors from between them."""
    output = without_colour(output).strip()
    if len(output) <= size:
        return output
    start, middle, end = output[: size // 5], output[size // 5 : -size * 2 // 5], output[-size * 2 // 5 :]
    errors = clip("\n".join(filter(is_error_line, dict.fromkeys(middle.splitlines()))), size * 2 // 5 - 10)
    return f"{start} … {errors} … {end}" if errors else clip(output, size)
