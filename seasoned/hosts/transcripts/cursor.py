"""Cursor's agent transcripts: `{role, message}` records with no results, no ids and hardly a time.

Only the name of the folder that holds them tells where the conversation took place.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from seasoned.base.events import Event
from seasoned.base.tool_calls import text_of
from seasoned.base.tool_names import first
from seasoned.hosts.setup.cursor import NAME
from seasoned.hosts.transcripts.reader import Reader, TranscriptCall, TranscriptRecord

TRANSCRIPTS = "agent-transcripts"
QUERY = re.compile(r"(?s)<user_query>(.*)</user_query>")
CLOCK = re.compile(r"<timestamp>\w+, ([^<(]+) \(UTC(?:([+-])(\d+)(?::(\d+))?)?\)</timestamp>")
HIDDEN_THOUGHTS = "[REDACTED]"
PLAN_ACCEPTED = "Implement the plan as specified, it is attached for your reference."  # what its button sends
TICK = 0.01  # seconds from one record to the next, where none says


class CursorReader(Reader):
    host = NAME
    erases_rewound = True
    is_timed = False

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        path = path.absolute()
        if path.parent.name == "subagents":
            self.session, self.agent = path.parents[1].name, path.stem
        # As near as the disk tells when the conversation began, so that its times stay when it grows.
        own_folder = path.parent if path.parent.name == path.stem else path
        self.time = min(self.time, getattr(path.stat(), "st_birthtime", self.time), own_folder.stat().st_mtime)
        if slug := next((each.parent.name for each in path.parents if each.name == TRANSCRIPTS), ""):
            self.move_to(None, _folder_named(slug))

    @staticmethod
    def recognises(record: TranscriptRecord) -> bool:
        return record.get("role") in ("user", "assistant") and "type" not in record and "message" in record

    @staticmethod
    def saved_files() -> Iterable[Path]:
        return Path.home().glob(f".cursor/projects/*/{TRANSCRIPTS}/**/*.jsonl")

    def read(self, record: TranscriptRecord) -> Iterator[Event]:
        if "role" not in record:
            return
        content = record["message"]["content"]
        blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
        text = text_of([block for block in blocks if first(block, "type") == "text"])
        self.time += TICK
        if record["role"] == "user":
            self._read_clock(text)
            query = QUERY.search(text)
            words = query[1] if query else "" if text.lstrip().startswith("<") else text
            yield from self.prompt(words.partition(PLAN_ACCEPTED)[0])
            return
        yield from self.message(text.replace(HIDDEN_THOUGHTS, "").strip())
        for block in blocks:
            if first(block, "type") == "tool_use":
                yield TranscriptCall(str(block["name"]), block.get("input"), self.fields(self._count())).event("")

    def _read_clock(self, text: str) -> None:
        if found := CLOCK.search(text):
            offset = f"{found[2] or '+'}{found[3] or '':0>2}{found[4] or '00'}"
            with suppress(ValueError):
                stated = datetime.strptime(found[1] + offset, "%b %d, %Y, %I:%M %p%z").timestamp()
                self.time = max(stated, self.time) if self.began else stated  # it has only minutes
                self.began = self.began or stated


@cache
def _folder_named(slug: str) -> str:
    """A slug has a dash for whatever is no letter or digit. What is not on the disk any more stays one name."""
    drive, _, rest = slug.partition("-")
    found = _descend(f"{drive}:\\", _slug(rest)) if os.name == "nt" else _descend(os.sep, _slug(slug))
    return os.path.join(*found).rstrip(os.sep)


def _descend(folder: str, slug: str) -> tuple[str, str]:
    """The folder at or below this one that spells most of the slug, and the rest of the slug."""
    ways = [(folder, slug)]
    with suppress(OSError):
        for name in sorted(os.listdir(folder)) if slug else ():
            part, child = _slug(name), os.path.join(folder, name)
            if part and f"{slug}-".startswith(f"{part}-") and os.path.isdir(child):
                found, rest = _descend(child, slug[len(part) + 1 :])
                # "shop-footer" that is gone was beside the checkout "shop" as likely as inside it.
                if not rest or not os.path.exists(os.path.join(found, ".git")):
                    ways.append((found, rest))
    return min(ways, key=lambda way: len(way[1]))


def _slug(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9]+", "-", name).strip("-")
