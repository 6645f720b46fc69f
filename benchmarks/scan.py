"""`seasoned scan --prompt`: its processor time against only parsing the JSON, a second scan, and ten times the files.

python -m benchmarks.scan FOLDER [--rounds 3]
"""

import os
import re
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

from benchmarks.measure import parser_for, report, scratch_home

PARSE = """
import contextlib, json, pathlib, sys
for file in pathlib.Path(sys.argv[1]).rglob("*.jsonl"):
    for line in file.open(encoding="utf-8"):
        with contextlib.suppress(ValueError):
            json.loads(line)
"""
UUID = re.compile(r"\b[0-9a-f]{8}(?=-[0-9a-f]{4}-[0-9a-f]{4}-)")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("folder", type=Path, help="one project's transcripts")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    folder = options.folder.resolve()
    rounds = [measure(folder) for _ in range(options.rounds)]
    parsing, first, second, _ = map(statistics.median, zip(*rounds, strict=True))
    report("seconds for the first scan", first)
    report("first scan / only parsing the JSON", first / parsing, at_most=6)
    report("second scan / only parsing the JSON", second / parsing, at_most=3)
    with scratch_home() as home:
        _, tenfold, _, megabytes = measure(multiplied(folder, home / "tenfold", 10))
    report("ten times the history / the first scan", tenfold / first, at_most=12)
    report("peak memory for ten times the history, MB", megabytes, at_most=300)


def measure(folder: Path) -> tuple[float, float, float, float]:
    """Seconds to parse, to scan and to scan again, and the first scan's peak memory."""
    with scratch_home() as home:
        scan = ["seasoned", "scan", str(folder), "--prompt"]
        parsing, first, second = (
            timed(each, home) for each in ([sys.executable, "-c", PARSE, str(folder)], scan, scan)
        )
    return parsing[0], first[0], second[0], first[1]


def timed(command: list[str], cwd: Path) -> tuple[float, float]:
    process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{command[0]} failed.")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 10**6


def multiplied(folder: Path, target: Path, times: int) -> Path:
    """Each copy gets ids of its own, or it would count as a fork."""
    for copy in range(times):
        shutil.copytree(folder, target / str(copy))
        for file in (target / str(copy)).rglob("*.jsonl"):
            text = file.read_text(encoding="utf-8")
            file.write_text(UUID.sub(lambda found, copy=copy: f"{copy:x}{found[0][1:]}", text), encoding="utf-8")
    return target


if __name__ == "__main__":
    main()
