"""What a replay costs beyond the agent's own work and the check: `python -m benchmarks.replay_overhead SKILLS`.

The agent changes one file and the check reads it, so nearly all of the time is ours: the arm's home, the workspace,
the snapshot of the result, grading, the ledger and cleaning up.
"""

import subprocess
from pathlib import Path

from benchmarks.measure import (
    make_repository,
    medians,
    parser_for,
    read_rows,
    report,
    scratch_home,
    seconds,
    write_library,
)
from seasoned.base.snapshot import take_snapshot
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.executor import LocalExecutor
from seasoned.gate.replay.external_agents import CommandAgent
from seasoned.memory.store.records import Candidate, Case, Check, Memory
from seasoned.memory.store.store import Scope

FILE = "package0/module0.py"
LEARNED_SKILLS = 50


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("skills", type=Path, help="a JSON Lines file of people's skills, with `id` and `text`")
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=10)
    arguments = parser.parse_args()
    skills = read_rows(arguments.skills)
    with scratch_home() as home:
        write_library(skills, home / ".agents" / "skills")
        scope = Scope.open(make_repository(home / "project", arguments.files))
        project, arm = scope.project, Arm.current(scope)
        for number in range(LEARNED_SKILLS):
            memory = Memory(name=f"skill-{number}", kind="skill", description="Use it.", body="Do it so. " * 200)
            arm = arm.with_candidate(Candidate(project=project.id, origin="person", memory=memory))
        start = take_snapshot(project)
        assert start
        check = Check(run=f"grep -q changed {FILE}")
        case = Case(project=project.id, root=project.root, origin="person", task="Do it", start=start, checks=[check])

        with LocalExecutor(scope, CommandAgent(f"echo '# changed' >> {FILE}", project.root)) as executor:

            def replay() -> None:
                run = executor.submit(case, arm).result()
                assert run.passed, run.evidence

            def status() -> None:
                subprocess.run(["git", "status", "--short"], cwd=project.root, check=True)

            print(f"{arguments.files:,} files, {len(skills):,} people's skills, {LEARNED_SKILLS} learned ones")
            report("first replay, with the checkout and the template, seconds", seconds(replay))
            taken = medians({"replay": replay, "status": status}, arguments.rounds)
    report("each later replay, seconds", taken["replay"], at_most=1)
    report("each later replay, times `git status`", taken["replay"] / taken["status"])


if __name__ == "__main__":
    main()
