"""A real Dask scheduler and worker processes on loopback. Each worker is shut out of the client's folders."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from seasoned.gate.replay.dask_client import Scheduler
from tests.support.product import wait_for
from tests.support.repos import write_files

DASK = [sys.executable, "-m", "dask"]
ON_LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

# It tells the model its task and its briefing, and runs the answer. The model's name says whose key it holds.
AGENT = """
import json, os, subprocess, sys, urllib.request
start = json.dumps({"session_id": "s", "cwd": os.getcwd(), "hook_event_name": "SessionStart", "source": "startup"})
told = subprocess.run(["seasoned-hook", "claude-code"], input=start, capture_output=True, text=True).stdout
asked = {"model": os.environ["MODEL_KEY"], "messages": [{"content": sys.stdin.read() + told}]}
answer = json.load(urllib.request.urlopen(os.environ["MODEL_URL"], json.dumps(asked).encode()))
subprocess.run(answer["choices"][0]["message"]["content"], shell=True)
"""
AGENT_FILES = {"agent.py": AGENT, ".gitignore": "node_modules/\n"}
AGENT_COMMAND = "python3 -I -S agent.py"


@contextmanager
def dask_cluster(folder: Path, size: int, model_url: str, hidden: list[Path]):
    """Each worker has a home of its own under `folder`, and its own key and endpoint for the model."""
    processes, homes = [], [folder / f"worker-{number}" for number in range(size)]

    def start(home, command, **variables):
        with (home / "log").open("w") as log:
            env = {"PATH": os.environ["PATH"], "HOME": str(home), "TMPDIR": str(home), **variables}
            processes.append(subprocess.Popen(command, cwd=home, env=env, stdout=log, stderr=log))

    try:
        start(folder, [*DASK, "scheduler", "--port", "0", "--scheduler-file", "address.json", *ON_LOOPBACK])
        for home in homes:
            config = f'[model]\napi_base = "{model_url}/v1"\napi_key_env = "MODEL_KEY"\n'
            write_files(home, {".seasoned/config.toml": config})
        address = wait_for(lambda: _address(folder / "address.json"))
        for home in homes:
            walls = ["bwrap", "--die-with-parent", "--dev-bind", "/", "/"]
            walls += [word for path in hidden for word in ("--tmpfs", str(path))]
            worker = [*DASK, "worker", address, "--name", home.name, "--no-nanny", "--nthreads", "1", *ON_LOOPBACK]
            start(home, [*walls, "--bind", str(home), str(home), *worker], MODEL_KEY=home.name, MODEL_URL=model_url)
        with Scheduler(address) as scheduler:
            wait_for(lambda: len(scheduler.present()) == size, 120)
        yield SimpleNamespace(address=address, homes=homes, workers=dict(zip(homes, processes[1:], strict=True)))
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _address(file):
    try:
        return json.loads(file.read_text())["address"]
    except (OSError, ValueError):
        return None
