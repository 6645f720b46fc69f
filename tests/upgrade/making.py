"""What the `make_COMMIT.py` scripts share. Each runs on its commit's code, so this uses only what all of those have.

git clone . /tmp/seasoned-fixture/release && cd /tmp/seasoned-fixture/release && git checkout COMMIT
python3 -m venv .venv && .venv/bin/pip install -e ".[test]"
PYTHONPATH=. .venv/bin/python PATH/TO/tests/upgrade/make_COMMIT.py
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support.product import run_json
from tests.support.repos import commit, git

TOP = Path("/tmp/seasoned-fixture")
USER, SHOP = TOP / "user", TOP / "shop"


def open_shop(files):
    """Go on as a new user, whose one project holds `files`."""
    for folder in (USER, SHOP):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    os.environ.clear()
    os.environ.update(HOME=str(USER), PATH=f"{Path(sys.executable).parent}:/usr/bin:/bin", SEASONED_NO_WORKER="1")
    git(SHOP, "init", "-q", "-b", "main", "--template=")
    commit(SHOP, files)


def shell(agent, command):
    done = subprocess.run(command, shell=True, cwd=SHOP, capture_output=True, text=True)
    agent.shell(command, done.stdout + done.stderr, done.returncode)


def answers_to(commands):
    return {" ".join(command): run_json(SHOP, *command) for command in commands}


def pack(release, answers):
    with tempfile.TemporaryDirectory() as folder:
        for name in ("user", "shop"):
            shutil.copytree(TOP / name, Path(folder, name))
        for name in ("cases.zip", "backup.zip", "release/.venv/bin/seasoned", "release/.venv/bin/seasoned-hook"):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(TOP / name, Path(folder, name))
        Path(folder, "answers.json").write_text(json.dumps(answers, indent=1))
        shutil.make_archive(str(Path(__file__).with_name(release)), "zip", folder)
