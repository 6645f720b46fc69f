"""Examining what learning needs: the sandbox, a case, the model, the replay agent and the skills."""

from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import is_paused
from seasoned.base.switches import capturing
from seasoned.cases.self_test import prove_one_case
from seasoned.cli.checkup.finding import Finding, examine
from seasoned.llm.budget import BudgetError
from seasoned.llm.model import Model
from seasoned.llm.prompts import render
from seasoned.memory import library
from seasoned.memory.evidence_file import load_claim
from seasoned.memory.exporting import export_folders
from seasoned.store.scope import Scope
from seasoned.store.settings import Role, Settings
from seasoned.workspace.sandbox import sandbox_problem

MOST_SKILLS_NAMED = 20


def sandbox_findings(settings: Settings) -> Iterator[Finding]:
    if problem := sandbox_problem(settings):
        yield Finding("sandbox", "problem", problem)
        yield Finding("case", "skipped", "needs the sandbox")
        return
    yield Finding("sandbox", "ok", "commands can run" + (" (`sandbox.waive` is on)" if settings.sandbox.waive else ""))

    def prove() -> str:
        if problem := prove_one_case(settings):
            raise SeasonedError(problem)
        return "a scratch case failed before its fix and passed after it"

    yield examine("case", prove)


def capture_finding(scope: Scope) -> Finding:
    if is_paused():
        return Finding("capture", "warning", "Seasoned is paused. Run `seasoned resume`.")
    if not capturing(scope.project, scope.project.root):
        return Finding(
            "capture", "warning", "Off for this project. See `seasoned resume --help` and `capture.exclude`."
        )
    return Finding("capture", "ok", f"on in {scope.project.root}")


def skill_findings(scope: Scope) -> Iterator[Finding]:
    library.refresh(scope)
    problems = library.problems(scope)
    for path, cause in problems[:MOST_SKILLS_NAMED]:
        yield Finding("skills", "problem", f"{path} is not served: {cause}")
    if problems[MOST_SKILLS_NAMED:]:
        yield Finding("skills", "problem", f"{len(problems) - MOST_SKILLS_NAMED} more. Put those right, and run again.")
    if not problems:
        yield Finding("skills", "ok", f"{len(library.visible_skills(scope))} served, none unreadable")


def evidence_findings(scope: Scope) -> Iterator[Finding]:
    """A skill whose evidence file cannot be read is still served, without its claim."""
    for folder in export_folders(Path(scope.project.root)):
        try:
            load_claim(folder)
        except SeasonedError as error:
            yield Finding("evidence", "warning", str(error))


def model_findings(scope: Scope) -> Iterator[Finding]:
    """One short request to each configured model, within the daily budget."""
    roles = {name: role for role in get_args(Role) if (name := scope.settings.model.for_role(role))}
    if not roles:
        yield Finding("model", "skipped", "none is set, so only tips are learned. `seasoned config` sets `model.name`.")
        return
    from seasoned.worker.staff import Staff

    for role in roles.values():
        try:
            yield _greet(Staff(scope).model(role))
        except SeasonedError as error:
            yield Finding("model", "warning" if isinstance(error, BudgetError) else "problem", str(error))


def replay_findings(scope: Scope) -> Iterator[Finding]:
    """The agent is made ready, and not run: a replay costs money."""
    if scope.settings.replay.agent == "off":
        yield Finding("replays", "skipped", "they are off, so a person decides. `seasoned config` sets `replay.agent`.")
        return
    from seasoned.replay.agents import make_agent

    make_agent(scope)
    yield Finding("replays", "ok", f"the agent ({scope.settings.replay.agent}) is set up; no replay was run")


def _greet(model: Model | None) -> Finding:
    assert model
    reply = model.complete([{"role": "user", "content": render(__package__, "greeting")}])
    return Finding("model", "ok", f"{model.name} answered ({reply.tokens} tokens)")
