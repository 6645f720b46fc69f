"""Driving Seasoned as its users do."""

import json
import os
import subprocess
import time
from pathlib import Path

import pytest
import tomlkit
from mcp import Client, StdioServerParameters

from seasoned.base.paths import CONFIG, folder_in_home
from seasoned.memory.releases import release_candidate
from seasoned.memory.store.records import Candidate, Memory


def run(cwd, *arguments, status=0, stdin=""):
    """Run the `seasoned` command, and insist on its exit status and on no traceback."""
    done = subprocess.run(["seasoned", *map(str, arguments)], cwd=cwd, input=stdin, capture_output=True, text=True)
    assert done.returncode == status, done.stdout + done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


def run_json(cwd, *arguments, status=0):
    return json.loads(run(cwd, *arguments, "--json", status=status).stdout)


def connect(cwd, **options):
    """A real MCP client on `seasoned serve`: `async with connect(repo) as client`."""
    return Client(StdioServerParameters(command="seasoned", args=["serve"], cwd=cwd, env=dict(os.environ)), **options)


def configure(**sections):
    """Add to config.toml. Call it before a Scope first reads its settings."""
    path = Path(folder_in_home(), CONFIG)
    document = tomlkit.parse(path.read_text() if path.exists() else "")
    for section, values in sections.items():
        document.setdefault(section, {}).update(values)
    path.write_text(tomlkit.dumps(document))


def seed(scope, name, kind="skill", description="", body="Do it.", evidence="approved", **fields):
    memory = Memory(name=name, kind=kind, description=description, body=body, **fields)
    return release_candidate(scope.store, Candidate(project=scope.project.id, origin="person", memory=memory), evidence)


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.05)
    return result


def require(present, reason):
    """Skip a test that needs more than Python and git, except in CI, where everything must run."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
