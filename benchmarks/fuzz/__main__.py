"""Fuzz one reader with atheris (`pip install atheris`), and print the first input for each kind of fault.

python -m benchmarks.fuzz front_matter|command|hook|transcript [SAMPLE...] [--seconds 40] [--seed 1]

Samples are skill files, files of shell lines, files of payloads (one a line), or transcripts.
"""

import json
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import atheris

from benchmarks.fuzz.json_mutator import mutate
from benchmarks.measure import parser_for, report, scratch_home

with atheris.instrument_imports(include=["seasoned"]):
    from benchmarks.fuzz.targets import TARGETS

RECORDS_A_SAMPLE = 8
MOST_BYTES = {"front_matter": 600, "command": 120, "hook": 20_000, "transcript": 60_000}


def samples(target: str, file: Path) -> Iterator[bytes]:
    lines = file.read_bytes().splitlines()
    if target == "front_matter":
        yield file.read_bytes()[: MOST_BYTES[target]]
    elif target == "command":
        yield from lines
    elif target == "hook":
        yield from [json.dumps(json.loads(file.read_bytes())).encode()] if file.suffix == ".json" else lines
    else:  # the first record tells the host
        for start in range(1, len(lines), RECORDS_A_SAMPLE):
            yield b"\n".join([lines[0], *lines[start : start + RECORDS_A_SAMPLE]])


def fuzz(target: str, corpus: Path, faults: Path, flags: list[str]) -> None:
    """Never returns: libFuzzer ends the process."""

    def try_one(data: bytes) -> None:
        try:
            TARGETS[target](data)
        except Exception as error:
            ours = [frame for frame in traceback.extract_tb(error.__traceback__) if "-packages" not in frame.filename]
            kind = f"{type(error).__name__} at {Path(ours[-1].filename).name}:{ours[-1].lineno}"
            with suppress(FileExistsError), open(faults / kind, "xb") as file:
                file.write(data)
                print(f"{kind}: {str(error)[:200]!r}\n  {data!r}", flush=True)

    structured = {"custom_mutator": mutate} if target in ("hook", "transcript") else {}
    atheris.Setup(
        [sys.argv[0], str(corpus), "-cross_over=0" if structured else "-cross_over=1", *flags], try_one, **structured
    )
    atheris.Fuzz()


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("samples", nargs="*", type=Path)
    parser.add_argument("--seconds", type=int, default=40)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    limit = MOST_BYTES[options.target]
    with scratch_home() as home:
        corpus, faults = home / "corpus", home / "faults"
        corpus.mkdir(), faults.mkdir()
        seeds = (data for file in options.samples for data in samples(options.target, file) if len(data) <= limit)
        for number, data in enumerate(seeds):
            (corpus / str(number)).write_bytes(data)
        flags = [f"-max_total_time={options.seconds}", f"-seed={options.seed}", f"-max_len={limit}", "-timeout=20"]
        if not os.fork():
            os.chdir(home)
            fuzz(options.target, corpus, faults, [*flags, "-verbosity=0", "-print_final_stats=1"])
        kinds = bool(os.wait()[1]) + len(os.listdir(faults))  # a crash or a hang is one too
    report("kinds of fault", kinds, at_most=0)
    sys.exit(bool(kinds))


if __name__ == "__main__":
    main()
