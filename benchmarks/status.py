"""`seasoned status` on a long history, against starting Python. Run: python -m benchmarks.status"""

import subprocess
from pathlib import Path

from benchmarks.history import make_history
from benchmarks.measure import BARE_PYTHON, make_repository, medians, parser_for, report, scratch_home
from seasoned.base.paths import in_home
from seasoned.base.spool import note_capture
from seasoned.dashboard.permissions import CACHE
from seasoned.memory.store.settings_edit import set_value
from seasoned.memory.store.store import Scope


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--episodes", type=int, default=10_000)
    parser.add_argument("--rounds", type=int, default=15)
    options = parser.parse_args()
    with scratch_home() as home:
        repository = make_repository(home / "project", 10)
        make_history(Scope.open(repository), options.episodes)
        set_value("model.name", ["host:claude-code"])
        set_value("replay.agent", ["claude-code"])
        note_capture("claude-code")

        def run(*command: str) -> str:
            return subprocess.run(command, cwd=repository, check=True, capture_output=True, text=True).stdout

        def after_a_change_of_settings() -> None:
            Path(in_home(CACHE)).unlink()
            run("seasoned", "status")

        print(run("seasoned", "status"))
        actions = {
            "bare": lambda: run(*BARE_PYTHON),
            "status": lambda: run("seasoned", "status"),
            "changed": after_a_change_of_settings,
            "help": lambda: run("seasoned", "--help"),
        }
        times = medians(actions, options.rounds)
    report("bare Python, ms", times["bare"] * 1000)
    report(f"status at {options.episodes:,} episodes, x bare Python", times["status"] / times["bare"], at_most=10)
    report("the first status after a change of settings, x bare", times["changed"] / times["bare"])
    report("--help, x bare Python", times["help"] / times["bare"])


if __name__ == "__main__":
    main()
