"""What the benchmarks share: scratch homes, large inputs, and timing against a baseline in the same run."""

import argparse
import gzip
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

BARE_PYTHON = [sys.executable, "-c", "import json, sqlite3"]


def parser_for(description: str | None) -> argparse.ArgumentParser:
    return argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)


@contextmanager
def scratch_home() -> Iterator[Path]:
    """An empty folder that stands in for the user's home, with no background worker."""
    with tempfile.TemporaryDirectory(prefix="seasoned-benchmark-") as folder:
        variables = {
            "HOME": folder,
            "SEASONED_HOME": f"{folder}/.seasoned",
            "SEASONED_NO_WORKER": "1",
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        with patch.dict(os.environ, variables):
            os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every start would compile its imports again
            yield Path(folder)


def read_rows(path: Path) -> list[dict[str, Any]]:
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def write_library(skills: list[dict[str, Any]], folder: Path) -> None:
    for skill in skills:
        (folder / skill["id"]).mkdir(parents=True)
        (folder / skill["id"] / "SKILL.md").write_bytes(skill["text"].encode())


def make_repository(folder: Path, files: int) -> Path:
    """A git repository of small source files, a hundred to a folder, named `packageN/moduleN.py`."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(files):
        file = folder / f"package{number // 100}" / f"module{number}.py"
        file.parent.mkdir(exist_ok=True)
        file.write_text(f"def value():\n    return {number}\n" * 20)
    time.sleep(1.1)  # git rereads files as new as its index, which would flatter a ratio to `git status`
    identity = ["-c", "user.name=Benchmark", "-c", "user.email=benchmark@example.invalid", "-c", "gc.auto=0"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-q", "--allow-empty", "-m", "Start"]):
        subprocess.run(["git", *identity, *command], cwd=folder, check=True)
    return folder


def seconds(action: Callable[[], object]) -> float:
    began = time.perf_counter()
    action()
    return time.perf_counter() - began


def processor_seconds(action: Callable[[], object]) -> float:
    """What the action's child processes used. Other work on the machine hardly changes it."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    action()
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def medians(
    actions: dict[str, Callable[[], object]], rounds: int, clock: Callable[[Callable[[], object]], float] = seconds
) -> dict[str, float]:
    """Median seconds of each action. They take turns, so that a busy moment slows all alike."""
    samples = [{name: clock(action) for name, action in actions.items()} for _ in range(rounds + 1)]
    return {name: statistics.median(sample[name] for sample in samples[1:]) for name in actions}


def report(name: str, value: float, *, at_most: float | None = None, at_least: float | None = None) -> None:
    """Print a figure beside its target."""
    note = ""
    if at_most is not None:
        note = f"  target at most {at_most:g}: {'met' if value <= at_most else 'MISSED'}"
    if at_least is not None:
        note = f"  target at least {at_least:g}: {'met' if value >= at_least else 'MISSED'}"
    print(f"{name:<58}{value:>10.3f}{note}", flush=True)
