"""Reads the instruction files of a project and its user, to tell which lessons they hold already."""

import re
from contextlib import suppress
from pathlib import Path

from seasoned.base.text import sentences_of
from seasoned.lessons.lesson import Lesson
from seasoned.lessons.rules import gist_of
from seasoned.lessons.speech import terms_of
from seasoned.memory.agents_md import without_block

IN_THE_PROJECT = ("agents.md", "claude.md", "claude.local.md", "gemini.md", ".cursorrules")
PATTERNS = (".claude/CLAUDE.md", ".claude/rules/*.md", ".cursor/rules/*.md*", ".github/copilot-instructions.md")
IN_THE_HOME = (".claude/CLAUDE.md", ".codex/AGENTS.md", ".gemini/GEMINI.md")
MOST_BYTES = 500_000
SHARE_SAID = 0.75


def instruction_files(root: str) -> dict[str, str]:
    """Each file's text by its path, without the block that Seasoned exports."""
    top = Path(root)
    files = [file for file in top.glob("*") if file.name.lower() in IN_THE_PROJECT]
    files += [file for pattern in PATTERNS for file in top.glob(pattern)] + [Path.home() / name for name in IN_THE_HOME]
    texts = {}
    for file in sorted(files):
        with suppress(OSError):
            if file.is_file() and file.stat().st_size <= MOST_BYTES:
                name = str(file.relative_to(top)) if file.is_relative_to(top) else str(file)
                texts[name] = without_block(file.read_text(encoding="utf-8-sig", errors="replace"))
    return texts


def _as_spans(block: re.Match[str]) -> str:
    """A block of code as inline code, so that its comments are not taken for headings."""
    lines = (line.partition(" #")[0].strip() for line in block[0].splitlines()[1:-1])
    return " and ".join(f"`{line}`" for line in lines if line and not line.startswith("#"))


class Instructions:
    def __init__(self, texts: dict[str, str]) -> None:
        texts = {name: re.sub(r"(?ms)^ *```.*?^ *```", _as_spans, text) for name, text in texts.items()}
        self._sections = [(name, section) for name, text in texts.items() for section in re.split(r"(?m)^#+ ", text)]
        self.items = [
            (name, " ".join(item.split()).removeprefix("- "))
            for name, section in self._sections
            for item in re.split(r"\n\s*(?:\n|[-*+] |\d+\. )", section)
        ]

    def saying(self, lesson: Lesson) -> tuple[str, str] | None:
        """The file and the passage that say what the lesson does. A passage that says otherwise does not count."""
        wanted = set(terms_of(lesson.gist or lesson.text))
        if lesson.kind in ("rule", "request"):
            gist = gist_of(lesson.text)
            for name, item in self.items:
                for passage in (item, *sentences_of(item)):
                    theirs = gist_of(passage)
                    holds = len(gist.terms & theirs.terms) >= SHARE_SAID * len(gist.terms) > 0
                    if not gist.changes(theirs) and (holds or gist.says_the_same(theirs)):
                        return name, passage
            return None
        for name, passage in self._sections if lesson.kind in ("fact", "procedure") else self.items:
            if wanted and len(wanted.intersection(terms_of(passage))) >= SHARE_SAID * len(wanted):
                return name, passage
        return None
