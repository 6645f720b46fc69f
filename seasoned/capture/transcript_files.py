"""Finding transcripts, and streaming the events out of one."""

import json
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TextIO

from seasoned.base.errors import SeasonedError
from seasoned.base.events import Event
from seasoned.base.text import BOM
from seasoned.hosts.claude_code.transcript import ClaudeCodeReader
from seasoned.hosts.codex.transcript import CodexReader
from seasoned.hosts.gemini_cli.transcript import GeminiReader
from seasoned.hosts.transcript import Reader

READERS: tuple[type[Reader], ...] = (GeminiReader, CodexReader, ClaudeCodeReader)
RECORD_CHARACTERS = 16 * 2**20  # a longer record is passed over, which bounds memory
RECOGNISED_WITHIN = 500  # records


class NotATranscriptError(SeasonedError):
    def __init__(self, path: Path) -> None:
        super().__init__(
            f"{path} is not a transcript of Claude Code, Codex or Gemini CLI (JSON records, one a line, in UTF-8). "
            "Run `seasoned import` with no path to read them from where the hosts keep them."
        )


def default_files() -> list[Path]:
    return [file for reader in READERS for file in sorted(reader.saved_files())]


def files_at(path: Path) -> list[Path]:
    if not path.exists():
        raise SeasonedError(f"{path} does not exist. Give a transcript, a folder of them, or no path at all.")
    if not path.is_dir():
        return [path]
    found = (Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return sorted(file for file in found if file.suffix.lower() in (".jsonl", ".json") and file.is_file())


class Transcript:
    def __init__(self, path: Path, on_progress: Callable[[int], None]) -> None:
        self.path, self._on_progress = path, on_progress
        self.unreadable = 0  # records

    def events(self) -> Iterator[Event]:
        reader: Reader | None = None
        with open(self.path, encoding="utf-8-sig", errors="replace") as file:
            for number, record in enumerate(self._records(file)):
                reader = reader or next((kind(self.path) for kind in READERS if kind.recognises(record)), None)
                if reader:
                    try:
                        yield from reader.read(record)
                    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
                        self.unreadable += 1  # no format is a stable interface
                elif number > RECOGNISED_WITHIN:
                    break
        if reader:
            yield from reader.finish()
        elif self.path.stat().st_size:
            raise NotATranscriptError(self.path)

    def _records(self, file: TextIO) -> Iterator[dict[str, Any]]:
        """A record that cannot be read is counted, and comes out empty."""
        done, may_be_indented = 0, self.path.suffix.lower() == ".json"
        while line := file.readline(RECORD_CHARACTERS):
            if may_be_indented and line.strip() == "{":
                line += file.read(RECORD_CHARACTERS)  # older versions of Gemini CLI wrote one indented object
            done += len(line)
            self._on_progress(done)
            if line.isspace():
                continue
            may_be_indented = False
            try:
                record = json.loads(line.lstrip(BOM))  # files that were joined have one each
            except (ValueError, RecursionError):
                record = None
                while len(line) == RECORD_CHARACTERS and not line.endswith("\n"):
                    line = file.readline(RECORD_CHARACTERS)
            self.unreadable += not isinstance(record, dict)
            yield record if isinstance(record, dict) else {}
