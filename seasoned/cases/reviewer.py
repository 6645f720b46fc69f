"""Has an independent model judge work that no check covers. The model must cite what was recorded.

It reads a digest of the episode: numbered, and compressed so that errors and evidence are the last to go.
"""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from seasoned.base.output import without_colour
from seasoned.base.shell.check_kinds import is_check
from seasoned.base.text import clip
from seasoned.checks.error_lines import is_error_line
from seasoned.llm.model import Model, ask, render
from seasoned.store.record_base import Verdict
from seasoned.store.records import Episode, Step, actions

LONGEST_STEP, SHORTEST_STEP = 3000, 160
LAST_STEPS = 4  # how work ended says most about whether it is done
GAP_CHARS = 32

FILES_READ = 3


def numbered(steps: list[Step]) -> dict[int, Step]:
    """The steps by the numbers that a digest gives them."""
    return dict(enumerate((step for step in steps if step.kind != "memory"), 1))


def digest(episode: Episode, steps: list[Step], max_chars: int) -> str:
    head = f"Task: {clip(episode.task, max_chars // 5)}\n\nSteps:"
    claim = clip(f"{episode.outcome or ''} {episode.summary}".strip(), max_chars // 10)
    results = "\n".join(
        f"Our own run of {clip(str(result.check), 200)}: {result.verdict}. {clip(result.evidence, 300)}"
        for result in episode.checks
    )
    tail = "\n".join(filter(None, [claim and f"The agent claims: {claim}", clip(results, max_chars // 6)]))
    body = _fitted(numbered(steps), max_chars - len(head) - len(tail) - 3)
    return f"{head}\n{body}\n\n{tail}".strip()[:max_chars]


def _fitted(steps: dict[int, Step], room: int) -> str:
    """Shorten all steps, the lesser ones most; if that is not enough, leave the lesser ones out."""
    weights = {number: _weight(step, len(steps) - number) for number, step in steps.items()}
    size = LONGEST_STEP
    while True:
        shown = {n: _shown(n, step, max(size * weights[n] // 4, SHORTEST_STEP)) for n, step in steps.items()}
        if sum(len(text) + 1 for text in shown.values()) <= room:
            return "\n".join(shown.values()) or "(none were recorded)"
        if size <= 2 * SHORTEST_STEP:
            break
        size = max(size * 2 // 3, 2 * SHORTEST_STEP)
    kept, room = [], room - GAP_CHARS
    for number in sorted(steps, key=lambda number: (weights[number], number), reverse=True):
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


def _weight(step: Step, from_the_end: int) -> int:
    if step.kind in ("prompt", "correction") or from_the_end < LAST_STEPS:
        return 4
    if step.failed or step.exit_code or (step.kind == "shell" and is_check(step.input[:1000])):
        return 3
    return 2 if step.kind in ("edit", "mcp") else 1


def _shown(number: int, step: Step, size: int) -> str:
    label = {"prompt": "user", "correction": "user corrects", "message": "agent says", "shell": "$"}.get(
        step.kind, clip(step.tool or step.kind, 60)
    )
    status = f" (exit {step.exit_code})" if step.exit_code else " (failed)" if step.failed else ""
    given = clip(step.input, size * 2 // 5 if step.output else size)
    output = _telling(step.output, size - len(given))
    # Indenting keeps a step's own text from passing for the start of another step.
    return re.sub(r"\s*\n", "\n  ", f"[{number}] {label} {given}{status}" + (f"\n-> {output}" if output else ""))


def _telling(output: str, size: int) -> str:
    """The start and the end of an output, and errors from between them."""
    output = without_colour(output).strip()
    if len(output) <= size:
        return output
    start, middle, end = output[: size // 5], output[size // 5 : -size * 2 // 5], output[-size * 2 // 5 :]
    errors = clip("\n".join(dict.fromkeys(filter(is_error_line, middle.splitlines()))), size * 2 // 5 - 10)
    return f"{start} … {errors} … {end}" if errors else clip(output, size)


class Point(BaseModel):
    holds: Literal["yes", "no", "unclear"]
    steps: list[int] = Field(max_length=6)


class ReviewAnswer(BaseModel):
    reason: str
    backed: Point
    process: Point
    deliverable: Point
    intact: Point
    read: list[str] = Field(default=[], max_length=FILES_READ)


class Judgement(NamedTuple):
    verdict: Verdict
    reason: str
    cited: list[int]


def review(
    model: Model,
    episode: Episode,
    steps: list[Step],
    max_chars: int,
    changes: str = "",
    read: Callable[[str], str] | None = None,
) -> Judgement:
    """Have the model judge the episode. `changes` is the diff, and `read` gives a file of the end snapshot."""
    if not actions(steps):
        return Judgement("unknown", "Nothing was recorded that could back the claim.", [])
    changes = clip(changes, max_chars // 4)

    def findings_with(files: dict[str, str], may_read: bool) -> ReviewAnswer:
        record = digest(episode, steps, max_chars - len(changes) - sum(map(len, files.values())))
        prompt = render(__package__, "review", record=record, changes=changes, files=files, may_read=may_read)
        return ask(model, prompt, ReviewAnswer)

    findings = findings_with({}, may_read=read is not None)
    if read and findings.read:
        share = max_chars // 3 // len(findings.read)
        findings = findings_with({path[:200]: clip(read(path), share) for path in findings.read}, may_read=False)
    return _judgement(findings, numbered(steps))


def _judgement(findings: ReviewAnswer, steps: dict[int, Step]) -> Judgement:
    points = (findings.backed, findings.process, findings.deliverable, findings.intact)
    cited = sorted({number for point in points for number in point.steps})
    if missing := [number for number in cited if number not in steps]:
        return Judgement("unknown", f"The review is void: it cites step {missing[0]}, which does not exist.", [])
    reason = clip(findings.reason, 600)
    if any(point.holds == "no" and point.steps for point in points):
        return Judgement("failed", reason, cited)
    observed = actions(steps[number] for number in findings.backed.steps)
    if all(point.holds == "yes" for point in points) and observed:
        return Judgement("passed", reason, cited)
    return Judgement("unknown", reason, cited)
