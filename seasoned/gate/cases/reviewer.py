"""Has an independent model judge work that no check covers. The model must cite what was recorded."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from seasoned.base.text import clip
from seasoned.gate.cases.episode_digest import digest, numbered
from seasoned.llm.model import Model, ask, render
from seasoned.memory.store.record_base import Verdict
from seasoned.memory.store.records import Episode, Step, actions

FILES_READ, COMMANDS_RUN = 3, 3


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
    run: list[str] = Field(default=[], max_length=COMMANDS_RUN)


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
    run: Callable[[str], str] | None = None,
) -> Judgement:
    """Have the model judge the episode. `changes` is the diff.

    `read` gives a file of the end snapshot, and `run` the result of a command in a sandboxed copy of it.
    """
    if not actions(steps):
        return Judgement("unknown", "Nothing was recorded that could back the claim.", [])
    changes = clip(changes, max_chars // 4)

    def findings_with(files: dict[str, str], may_read: bool) -> ReviewAnswer:
        record = digest(episode, steps, max_chars - len(changes) - sum(map(len, files.values())))
        prompt = render(__package__, "review", record=record, changes=changes, files=files, may_read=may_read)
        return ask(model, prompt, ReviewAnswer)

    findings = findings_with({}, may_read=read is not None)
    seen = {f"File {path[:200]} at the end": read(path) for path in findings.read} if read else {}
    seen |= {f"Your run of `{line[:200]}`": run(line) for line in findings.run} if run else {}
    if seen:
        share = max_chars // 3 // len(seen)
        findings = findings_with({title: clip(text, share) for title, text in seen.items()}, may_read=False)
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
