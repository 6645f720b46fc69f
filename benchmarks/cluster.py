"""Eight Dask workers against one: `python -m benchmarks.cluster`.

Each replay is a real agent process that waits `--wait` seconds for a scripted model, then a real check. All workers
are on this machine, so the wait has to outweigh a replay's own computing for them to stand in for eight machines.
The time covers connecting, sending the snapshot and the set-up, but not starting the cluster.
"""

import time

from benchmarks.measure import parser_for, report, scratch_home, seconds
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.dask_client import SETUP_FACT
from seasoned.memory.store.records import Check
from seasoned.memory.store.store import Scope
from seasoned.worker.backends import Backends
from tests.support.dask_cluster import AGENT_COMMAND, AGENT_FILES, dask_cluster
from tests.support.gate import add_cases
from tests.support.model_server import ModelServer
from tests.support.product import configure
from tests.support.repos import make_repo


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--wait", type=float, default=20, help="seconds that the model takes to answer a replay")
    parser.add_argument("--replays", type=int, default=8)
    arguments = parser.parse_args()
    print(f"{arguments.replays} replays, each waiting {arguments.wait:g} s for a scripted model")
    with ModelServer() as model:
        model.respond = lambda request: time.sleep(arguments.wait) or "touch done"
        one, eight = (timed(size, arguments.replays, model.url) for size in (1, 8))
    report("one worker, seconds", one)
    report("eight workers, seconds", eight)
    report("speed-up", one / eight, at_least=6)


def timed(size: int, replays: int, model_url: str) -> float:
    with scratch_home() as home:
        (home / "cluster").mkdir()
        scope = Scope.open(make_repo(home / "project", AGENT_FILES))
        scope.store.set_fact(scope.project.id, SETUP_FACT, "mkdir node_modules")
        cases = add_cases(scope, ["Do it"] * replays, checks=[Check(run="test -f done -a -d node_modules")])

        def replay_all() -> None:
            with Backends(scope).executor(AGENT_COMMAND) as executor:
                for future in [executor.submit(case, Arm.empty()) for case in cases]:
                    assert future.result().passed, future.result().evidence

        with dask_cluster(home / "cluster", size, model_url, [home]) as cluster:
            configure(cluster={"scheduler": cluster.address}, budget={"runs": replays})
            return seconds(replay_all)


if __name__ == "__main__":
    main()
