"""Snapshots against `git status`, and what a workspace costs, in a repository of 20,000 files."""

import itertools
import subprocess
import time
from pathlib import Path

from benchmarks.measure import make_repository, medians, parser_for, report, scratch_home, seconds
from seasoned.base.paths import find_project
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.files import disk_bytes
from seasoned.checks.sandbox.scratch import scratch_root
from seasoned.checks.sandbox.workspace import open_workspace
from seasoned.memory.store.settings import SandboxSettings, Settings

DEPENDENCY_FILES = 2000


def measure(repo: Path, rounds: int) -> None:
    project, edits = find_project(repo), itertools.count()
    for number in range(DEPENDENCY_FILES):
        file = repo / "node_modules" / f"library{number // 20}" / f"lent{number}.js"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text("//" * 10_000)
    (repo / ".gitignore").write_text("node_modules/\n")

    def edited() -> str:
        (repo / "package0" / "module0.py").write_text(f"VALUE = {next(edits)}\n")
        return str(take_snapshot(project))

    def status() -> None:
        subprocess.run(["git", "status", "--porcelain"], cwd=repo, check=True, capture_output=True)

    def use(tree: str, *, capture: bool = False) -> None:
        with open_workspace(project, tree, Settings()) as workspace:
            assert workspace.run("test -f node_modules/library0/lent0.js && touch made").exit_code == 0
            if capture:
                workspace.restore(["package0/module1.py"])
                workspace.capture()

    report("first snapshot, s", seconds(edited))
    time.sleep(1.1)
    timed = medians({"status": status, "snapshot": edited}, rounds)
    report("git status, s", timed["status"])
    report("snapshot with one file changed / git status", timed["snapshot"] / timed["status"], at_most=3)
    tree = edited()
    report("first workspace, s", seconds(lambda: use(tree)))
    report("workspace of a new snapshot, s", medians({"new": lambda: use(edited())}, 3)["new"])
    timed = medians({"check": lambda: use(tree), "replay": lambda: use(tree, capture=True)}, 5)
    report("workspace of a known snapshot, with one command, s", timed["check"])
    report("the same, with a restore and a capture, s", timed["replay"], at_most=1)
    for relocate in (False, True):
        with open_workspace(project, tree, Settings(sandbox=SandboxSettings(relocate=relocate))):
            copies = [file for file in scratch_root().parent.rglob("lent*.js") if not file.is_symlink()]
            kind = "relocated" if relocate else "overlaid"
            report(f"dependency files copied, {kind}", len(copies), at_most=0)
            report(f"scratch disk, {kind}, MB", disk_bytes([scratch_root()]) / 2**20)


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--files", type=int, default=20_000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with scratch_home() as folder:
        measure(make_repository(folder / "project", options.files), options.rounds)


if __name__ == "__main__":
    main()
