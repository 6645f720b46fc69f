"""Importing: peak memory on one huge transcript, and the counts on real ones.

python -m benchmarks.importing [--megabytes 500] [--expected TRANSCRIPTS/expected.jsonl]
"""

import itertools
import json
import resource
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from benchmarks.measure import parser_for, read_rows, report, scratch_home, seconds

OUTPUT_LINES = (2, 10, 40, 150, 600)  # taken in turn, so results run from 100 bytes to 35 KB


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--expected", type=Path, help="JSON lines with file, tool_calls and tool_errors")
    options = parser.parse_args()
    measure_size(options.megabytes)
    if options.expected:
        compare_counts(options.expected.resolve())


def run_import(path: Path, folder: Path) -> dict[str, Any]:
    command = ["seasoned", "import", str(path), "--json"]
    return json.loads(subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, check=True).stdout)


def measure_size(megabytes: int) -> None:
    with scratch_home() as home:
        path = home / "huge.jsonl"
        calls = write_transcript(path, megabytes * 10**6)
        began = time.perf_counter()
        result = run_import(path, home)
        took = time.perf_counter() - began
        peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        report(f"peak memory importing {megabytes} MB, MB", peak / 10**6, at_most=300)
        report(f"calls missed or doubled, of {calls}", abs(calls - result["tool_calls"]), at_most=0)
        report("seconds", took)
        report("time / only parsing the JSON", took / seconds(lambda: parse(path)))
        report("seconds to import it again", seconds(lambda: run_import(path, home)))


def write_transcript(path: Path, size: int) -> int:
    """One Claude Code conversation with no commit in it, so a single episode takes every call."""
    with path.open("w", encoding="utf-8") as file:

        def write(kind: str, content: object) -> None:
            row = {"type": kind, "sessionId": "huge", "cwd": "/gone", "timestamp": "2025-01-01T10:00:00Z"}
            file.write(json.dumps(row | {"message": {"content": content}}) + "\n")

        write("user", "Make the tests pass")
        for calls, lines in enumerate(itertools.cycle(OUTPUT_LINES), start=1):
            output = f"tests/test_module{calls}.py::test_value PASSED in 0.01s [ 42%]\n" * lines
            write(
                "assistant", [{"type": "tool_use", "id": f"t{calls}", "name": "Bash", "input": {"command": "pytest"}}]
            )
            write("user", [{"type": "tool_result", "tool_use_id": f"t{calls}", "content": output}])
            if file.tell() >= size:
                break
    return calls


def parse(path: Path) -> None:
    with path.open(encoding="utf-8") as file:
        for line in file:
            json.loads(line)


def compare_counts(expected: Path) -> None:
    rows, wrong = read_rows(expected), 0
    for row in rows:
        with scratch_home() as home:
            result = run_import(expected.parent / row["file"], home)
        if any(row[key] not in (None, result[key]) for key in ("tool_calls", "tool_errors")):
            wrong += 1
            print(f"  {row['file']}: read {result['tool_calls']} calls and {result['tool_errors']} errors")
    report(f"files whose counts differ, of {len(rows)}", wrong, at_most=0)


if __name__ == "__main__":
    main()
