"""An independent model judges work that no check covers. It must cite what was recorded."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from seasoned.cases.digest import digest, numbered
from seasoned.checks.excerpts import clip
from seasoned.llm.model import Model, ask
from seasoned.llm.prompts import render
from seasoned.store.records.actions import actions
from seasoned.store.records.base import Verdict
from seasoned.store.records.episodes import Episode, Step

FILES_READ = 3


class Point(BaseModel):
    holds: Literal["yes", "no", "unclear"]
    steps: list[int] = Field(max_length=6)


class Findings(BaseModel):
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
    """`changes` is the work's diff, and `read` gives a file of the end snapshot."""
    if not actions(steps):
        return Judgement("unknown", "Nothing was recorded that could back the claim.", [])
    changes = clip(changes, max_chars // 4)

    def findings_with(files: dict[str, str], may_read: bool) -> Findings:
        record = digest(episode, steps, max_chars - len(changes) - sum(map(len, files.values())))
        prompt = render(__package__, "review", record=record, changes=changes, files=files, may_read=may_read)
        return ask(model, prompt, Findings)

    findings = findings_with({}, may_read=read is not None)
    if read and findings.read:
        share = max_chars // 3 // len(findings.read)
        findings = findings_with({path[:200]: clip(read(path), share) for path in findings.read}, may_read=False)
    return _judgement(findings, numbered(steps))


def _judgement(findings: Findings, steps: dict[int, Step]) -> Judgement:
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
