"""Splits a transcript's file into JSON records, in bounded memory: one a line or indented, plain or compressed."""

import io
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from pydantic_core import from_json

from seasoned.base.redact import BOM
from seasoned.hosts.transcripts.reader import TranscriptRecord, UnreadableError

RECORD_CHARACTERS = 32 * 2**20  # a longer record is passed over
PROGRESS_CHARACTERS = 2**18  # moving the progress bar for every record would slow a scan
TOO_LARGE = f"it is one JSON document of over {RECORD_CHARACTERS // 2**20} MB, which is the limit"
NEXT_VALUE = re.compile(r"(?m)^[{\[]")


def records_in(path: Path, on_progress: Callable[[int], None] = lambda done: None) -> Iterator[TranscriptRecord | None]:
    """None stands for a record that cannot be read. Progress is in bytes of the file."""
    with open(path, "rb") as file, _decompressed(path, file) as stream:
        # PowerShell saves what a command prints as UTF-16.
        text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), errors="replace")
        yield from _records(path, text, lambda: on_progress(file.tell()))


@contextmanager
def _decompressed(path: Path, file: io.BufferedReader) -> Iterator[io.BufferedReader]:
    if path.suffix.lower() != ".zst":
        yield file
        return
    import zstandard

    stream: Any = zstandard.ZstdDecompressor().stream_reader(file, read_across_frames=True)
    try:
        yield io.BufferedReader(stream)
    except zstandard.ZstdError as error:
        raise UnreadableError(path, f"it cannot be decompressed ({error})") from error


def _records(path: Path, text: TextIO, show_progress: Callable[[], None]) -> Iterator[TranscriptRecord | None]:
    unshown, has_records = 0, False
    while line := text.readline(RECORD_CHARACTERS):
        if (unshown := unshown + len(line)) > PROGRESS_CHARACTERS:
            unshown = 0
            show_progress()
        try:
            record = _parsed(line.lstrip(BOM))  # files that were joined have one each
        except (ValueError, RecursionError):
            if line.isspace():
                continue
            if not has_records and line.strip() in ("{", "["):
                yield from _indented(path, line.strip() + text.read(RECORD_CHARACTERS))
                return
            record, is_too_long = None, len(line) == RECORD_CHARACTERS
            while len(line) == RECORD_CHARACTERS and not line.endswith("\n"):
                line = text.readline(RECORD_CHARACTERS)
            if is_too_long and not has_records and path.suffix.lower() == ".json":
                raise UnreadableError(path, TOO_LARGE) from None
        if isinstance(record, dict):
            has_records = True
            yield record
        else:
            yield from _held_by(record)


def _parsed(line: str) -> object:
    try:
        return from_json(line)
    except (ValueError, TypeError):  # the quicker parser takes no half of a surrogate pair, which hosts do write
        return json.loads(line)


def _held_by(value: object) -> Iterator[TranscriptRecord | None]:
    """`jq -s` and its like make a list of the records."""
    return (each if isinstance(each, dict) else None for each in (value if isinstance(value, list) else [value]))


def _indented(path: Path, text: str) -> Iterator[TranscriptRecord | None]:
    if len(text) > RECORD_CHARACTERS:
        raise UnreadableError(path, TOO_LARGE)
    end = 0
    while start := NEXT_VALUE.search(text, end):
        try:
            record, end = json.JSONDecoder().raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            raise UnreadableError(path, f"its JSON is cut off or damaged ({error})") from error
        yield from _held_by(record)
