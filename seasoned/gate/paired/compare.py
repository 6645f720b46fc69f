"""Compares the project's cases with and without a change, to report on it. Nothing is released."""

import os
import re
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Literal, Self

from seasoned.base.display import count
from seasoned.base.errors import SeasonedError
from seasoned.base.git import GitError
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.paired.drift import confirmed_flips, interval
from seasoned.gate.paired.select_cases import MAX_GUARDS
from seasoned.gate.paired.trials import PairedTrials, RunLimitError
from seasoned.gate.replay.arms import Arm
from seasoned.llm.model import render
from seasoned.memory.skill_file import SKILL_FILE, read_skill, read_text
from seasoned.memory.store.records import Case, StoredTrial
from seasoned.memory.store.store import Scope

ComparisonVerdict = Literal["helps", "hurts", "no-evidence"]
Effect = Literal["fixed", "broken", "shorter", "unchanged", "unclear"]
SHORTER = 0.8  # of the steps without the change: from here, a shortcut is worth testing for

INSTRUCTION_FILES = ("claude.md", "agents.md", "gemini.md")


@dataclass
class ArmTally:
    passed: int
    runs: int
    interval: tuple[float, float]  # 95%, of the pass rate
    steps: float | None

    def __str__(self) -> str:
        return f"{self.passed}/{self.runs} ({self.interval[0] * 100:.0f}-{self.interval[1]:.0%})" if self.runs else "-"


@dataclass
class CaseResult:
    id: str
    task: str
    effect: Effect
    without: ArmTally
    with_change: ArmTally


@dataclass
class ComparisonResult:
    verdict: ComparisonVerdict
    reason: str
    cases: list[CaseResult]
    runs: int  # paid for now, as are `tokens` and `usd`; stored trials cost nothing
    tokens: int
    usd: float
    finished: bool = True  # if not, `reason` says what stopped it, and the change may yet do harm
    agent_failed: bool = False

    @classmethod
    def never_begun(cls, reason: str) -> Self:
        return cls("no-evidence", reason, [], 0, 0, 0.0, finished=False)


def compare_arms(paired: PairedTrials, cases: list[Case], max_replays: int, repeats: int = 1) -> ComparisonResult:
    paired.enter(cases)
    paired.max_runs = max_replays
    effects: dict[str, Effect] = {}
    stopped = ""
    try:
        verdict, reason = _judge(paired, effects, max_replays, repeats)
        if verdict != "hurts":  # one broken case settles it, whatever became of the others
            _require_every_case(paired)
    except RunLimitError:
        stopped = f"The evidence was not clear after {count(max_replays, 'replay')}. Raise --max-replays."
    except SeasonedError as error:
        stopped = str(error)
    if stopped:
        verdict, reason = "no-evidence", stopped
        if paired.used:
            reason += " Finished runs are kept for the next try."
    results = [_result(paired, case, effects.get(case.id)) for case in cases]
    usd, tokens, runs = paired.cost
    return ComparisonResult(
        verdict,
        reason,
        results,
        runs,
        tokens,
        usd,
        not stopped,
        agent_failed=bool(paired.abandoned) and not paired.used,
    )


def markdown(result: ComparisonResult, subject: str) -> str:
    def text(words: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&@#!~$])", r"\\\1", " ".join(words.split()))

    flips = [case for case in result.cases if case.effect != "unchanged"]
    return (
        render(__package__, "summary", result=result, subject=subject.replace("`", ""), flips=flips, text=text) + "\n\n"
    )


def _judge(
    paired: PairedTrials, effects: dict[str, Effect], max_replays: int, repeats: int
) -> tuple[ComparisonVerdict, str]:
    checked = [case.id for case in paired.cases.values() if case.checks]
    paired.play(checked, repeats)
    fixed, broken = confirmed_flips(paired, checked)
    effects |= dict.fromkeys(fixed, "fixed")
    effects |= dict.fromkeys(broken, "broken")
    total = len(paired.cases)
    if broken:
        return "hurts", f"It breaks {len(broken)} of {total} cases" + (f", and fixes {len(fixed)}." if fixed else ".")
    if fixed:
        return "helps", f"It fixes {len(fixed)} of {total} cases, and breaks none."
    first = {
        case: (old[0], new[0])
        for case in checked
        if (old := paired.runs(case, False)) and (new := paired.runs(case, True))
    }
    _require_every_case(paired)

    # No single case is clear, but a small gain on several may be, or the same result in fewer steps.
    passing = [case for case, (old, _) in first.items() if old.passed]
    promising = [case for case, (old, new) in first.items() if new.passed and not old.passed]
    promising += [case for case in paired.cases if case not in checked]
    quicker = [
        case for case in passing if first[case][1].passed and first[case][1].steps < SHORTER * first[case][0].steps
    ]
    if targets := promising or quicker:
        guards = [case for case in passing if case not in targets][:MAX_GUARDS]
        decision = paired.decide(targets, guards, "fix" if promising else "shorten", max_replays)
        if decision.broken or decision.verdict == "release":
            effects |= dict.fromkeys(decision.fixed, "fixed" if promising else "shorter")
            effects |= dict.fromkeys(decision.broken, "broken")
            return "hurts" if decision.broken else "helps", decision.reason
        if decision.verdict == "undecided" and not paired.abandoned:
            raise RunLimitError
    return "no-evidence", "No case ends differently with it, beyond what chance explains."


def _require_every_case(paired: PairedTrials) -> None:
    if paired.abandoned:
        cause = next((run.evidence for run in paired.paid_for if not run.finished), "")
        named = ", ".join(sorted(paired.abandoned)[:5])
        some = f"Replays of {count(len(paired.abandoned), 'case')} do not finish: {named}."
        raise SeasonedError(f"{some if paired.used else 'No replay finished.'} {cause[-500:]}".strip())


def _result(paired: PairedTrials, case: Case, effect: Effect | None) -> CaseResult:
    old, new = (_side(paired.runs(case.id, arm)) for arm in (False, True))
    alike = bool(old.runs and new.runs) and old.passed * new.runs == new.passed * old.runs
    return CaseResult(case.id, case.task, effect or ("unchanged" if alike else "unclear"), old, new)


def _side(runs: list[StoredTrial]) -> ArmTally:
    graded = [run.passed for run in runs if run.passed is not None]
    steps = round(fmean(run.steps for run in runs), 1) if runs else None
    return ArmTally(sum(graded), len(graded), interval(sum(graded), len(graded)), steps)


def arms_for(scope: Scope, path: Path | str, base: str | None) -> tuple[Arm, Arm]:
    """The arms without and with the change to a file, whose old text is in `base`, or a learned memory of this name."""
    today = Arm.current(scope)
    if isinstance(path, str):
        return today.without(path), replace(today, tested=frozenset({path}))
    if path.name.lower() in INSTRUCTION_FILES:
        name = _in_project(scope, path)
        old = _files_at(scope, base or "HEAD", name).get(".")
        before = old.decode("utf-8-sig", errors="replace") if old is not None else None
        if (after := read_text(path)).splitlines() == (before or "").splitlines():
            raise SeasonedError(f"{name} is the same as in {base or 'HEAD'}. Edit it, or name an older --base.")
        return today.with_files({name: before}), today.with_files({name: after})
    skill, changed = read_skill(path), today.with_skill_folder(path)
    if path.is_file() and path.name.lower() != SKILL_FILE.lower() and "description" not in skill.front_matter:
        raise SeasonedError(
            f"{path} is neither a skill nor an instruction file. Give a skill's folder or {SKILL_FILE}, a draft with "
            "a `description` in its front matter, or a CLAUDE.md, AGENTS.md or GEMINI.md."
        )
    files = _files_at(scope, base, _in_project(scope, path if path.is_dir() else path.parent)) if base else {}
    if SKILL_FILE.lower() not in map(str.lower, files):
        return today.without(skill.name), changed
    with tempfile.TemporaryDirectory() as scratch:
        for name, content in files.items():
            (file := Path(scratch, skill.name, name)).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content)
        return today.with_skill_folder(Path(scratch, skill.name)), changed


def _in_project(scope: Scope, path: Path) -> str:
    absolute = Path(os.path.abspath(path))
    absolute = absolute.parent.resolve() / absolute.name  # CLAUDE.md is often a link to AGENTS.md
    if not absolute.is_relative_to(scope.project.root):
        raise SeasonedError(f"{path} is outside {scope.project.root}. Run this in its checkout, or give --project.")
    return absolute.relative_to(scope.project.root).as_posix()


def _files_at(scope: Scope, revision: str, path: str) -> dict[str, bytes]:
    """The files at or under a path in a revision, by their paths from there."""
    snapshots = Snapshots(scope.project)
    try:
        tree = snapshots.of_commit(revision)
    except GitError as error:
        raise SeasonedError(
            f"Cannot read the revision {revision[:80]!r}. Fetch it (`git fetch`; a shallow clone may lack it), or "
            f"name another with --base. {error}"
        ) from None
    names = [name for name in snapshots.files(tree) if Path(name).is_relative_to(path)]
    return {Path(name).relative_to(path).as_posix(): snapshots.read(tree, name) or b"" for name in names}
