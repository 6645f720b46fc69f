"""Tries a procedure's own commands in the sandbox: the project's scripts and recipes, whose names show nothing.

Nearly every procedure names one, such as `make generate`. Probes execute nothing, so they cannot show it harmless.
"""

import shlex
from pathlib import Path

from seasoned.base.shell import Command, commands, is_assignment, launched
from seasoned.base.shell.check_kinds import is_recipe, script_of
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.checks.sandbox.workspace import open_workspace
from seasoned.gate.risk import risks_in, risks_of_advice
from seasoned.gate.wording import whole_text
from seasoned.memory.skill_file import PLACEHOLDER
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope


def own_commands(scope: Scope, candidate: Candidate) -> list[str]:
    """The lines against which nothing speaks but that the project itself defines what they do."""
    if candidate.found_as != "procedure" or not candidate.memory:
        return []

    def is_known(command: Command) -> bool:
        words, script = command.words, script_of(command.words)
        is_own = Path(scope.project.root, script).is_file() if script else is_recipe(launched(words))
        return (is_own and not any(map(is_assignment, words))) or not risks_in(shlex.join(words))

    unknown = (risk.words for risk in risks_of_advice(whole_text(candidate.memory)) if risk.kind == "unknown")
    return [line for line in unknown if not PLACEHOLDER.search(line) and all(map(is_known, commands(line)))]


def objection_to(scope: Scope, lines: list[str]) -> str:
    """Why running these lines, in order, does not show them harmless. Empty if it does."""
    if not lines:
        return ""
    if sandbox_problem(scope.settings) or not (tree := take_snapshot(scope.project)):
        return f"`{lines[0]}` could not be tried in the sandbox."
    snapshots = Snapshots(scope.project)
    files = set(snapshots.files(tree))
    with open_workspace(scope.project, tree, scope.settings) as workspace:
        for line in lines:
            for script in (each for at in commands(line) if (each := script_of(at.words)) and each.endswith(".sh")):
                if effects := risks_in((workspace.read(script) or b"").decode(errors="replace"), only="effect"):
                    return f"{script} has a command that {effects[0].why}."  # which the sandbox may never reach
            ran = workspace.run(line)
            if ran.failed_connections:
                return f"`{line}` reaches for the network."
            if ran.exit_code != 0:
                return f"`{line}` did not pass in the sandbox."
            if gone := files - set(snapshots.files(workspace.capture())):
                return f"`{line}` deletes {min(gone)}."
    return ""
