"""Knows where each host looks for instructions, and which file hides which."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from seasoned.base.capture_enabled import excludes
from seasoned.base.paths import Project
from seasoned.hosts.setup import claude_code, codex, gemini_cli
from seasoned.hosts.setup.host import folder_from, peek_setting, xdg_config
from seasoned.memory.recall.globs import matches_globs

CLAUDE, CODEX, GEMINI, OPENCODE, CURSOR = "claude-code", "codex", "gemini-cli", "opencode", "cursor"
COPILOT = "copilot-cli"
CLAUDE_FILES = ("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
AGENTS_FILES = ("AGENTS.md", ".claude/AGENTS.md")
HOST_FOLDERS = (".claude", ".cursor", ".github")
COPILOT_FILE = "copilot-instructions.md"
MOST_IN_A_FOLDER = 200


class InstructionPlace(NamedTuple):
    path: Path
    host: str  # empty if the file is there and is not loaded
    within: Path | None  # the folder that its links and imports may not leave; None for the user's own
    folder: str = ""  # it is loaded only for work in this subfolder
    globs_key: str = ""  # the front matter key that narrows it to some files
    imports: bool = False


def places(project: Project, subfolders: Sequence[str], files: Sequence[str]) -> Iterator[InstructionPlace]:
    """Each file that a host would look at, most important first. `files` are those that git lists."""
    root = Path(project.root)
    common = Path(project.common_dir or root)
    main = common.parent if common.name == ".git" else root
    folders = _Folders(root)
    yield from folders.places("")
    yield from _named_for_opencode(root, files)
    yield from _users_own(folders.gemini_names)
    for parent in root.parents:
        if parent != main:  # a worktree inside the main checkout has its own copies
            yield from _for_claude_code(parent, parent, "", folders.hides_agents_md)
    yield from _host_memory(root, main)
    for subfolder in subfolders:
        yield from folders.places(subfolder)


class _Folders:
    """The files of the project's own folders."""

    def __init__(self, root: Path) -> None:
        self._root = root
        settings = [_plain(folder / "settings.json") for folder in (root / ".gemini", gemini_cli.own_folder())]
        named = (peek_setting(each, "context", "fileName") for each in settings)
        self.gemini_names = list(dict.fromkeys([*next(filter(None, map(_texts, named)), []), "GEMINI.md"]))
        fallbacks = peek_setting(codex.own_folder() / "config.toml", "project_doc_fallback_filenames")
        self._codex_names = [*codex.INSTRUCTION_FILES, *_texts(fallbacks)]
        self.hides_agents_md = any(map(_has_claude_md, [root, *root.parents]))
        names = [*CLAUDE_FILES, *self._codex_names, *self.gemini_names, ".cursorrules", *HOST_FOLDERS]
        self._known = {name.lower() for name in names}

    def places(self, subfolder: str) -> Iterator[InstructionPlace]:
        root, top = self._root, self._root / subfolder
        entries = [name for name in _entries(top) if name.lower() in self._known]
        if not entries:
            return
        # These come first so that a hidden file is found too, and one whose letter case this disk does not accept.
        yield from (InstructionPlace(top / name, "", root, subfolder) for name in entries)
        yield from _for_claude_code(top, root, subfolder, self.hides_agents_md or _has_claude_md(top))
        for name in self.gemini_names:
            yield InstructionPlace(top / name, GEMINI, root, subfolder, imports=True)
        yield InstructionPlace(_first(top / "AGENTS.md", top / "CLAUDE.md"), OPENCODE, root, subfolder)
        yield InstructionPlace(top / "AGENTS.md", CURSOR, root, subfolder)
        if not subfolder:
            yield InstructionPlace(_first(*(top / name for name in self._codex_names)), CODEX, root)
            yield from (InstructionPlace(top / name, CURSOR, root) for name in ("CLAUDE.md", ".cursorrules"))
        for path in _under(top / ".cursor/rules", ".md", ".mdc"):
            yield InstructionPlace(path, CURSOR if path.suffix.lower() == ".mdc" else "", root, subfolder, "globs")
        claude_md = _first(top / "CLAUDE.md", top / ".claude/CLAUDE.md")
        for path in (top / ".github" / COPILOT_FILE, top / "AGENTS.md", claude_md):
            yield InstructionPlace(path, COPILOT, root, subfolder, imports=True)
        yield InstructionPlace(top / "GEMINI.md", COPILOT, root, subfolder)
        for path in _under(top / ".claude/rules", ".md"):
            yield InstructionPlace(path, COPILOT, root, subfolder, "paths")
        for path in _under(top / ".github/instructions", ".instructions.md"):
            yield InstructionPlace(path, COPILOT, root, subfolder, "applyto")


def _for_claude_code(top: Path, within: Path, subfolder: str, hides_agents_md: bool) -> Iterator[InstructionPlace]:
    for name in CLAUDE_FILES if hides_agents_md else AGENTS_FILES:
        yield InstructionPlace(top / name, CLAUDE, within, subfolder, imports=True)
    for path in _under(top / ".claude/rules", ".md"):
        yield InstructionPlace(path, CLAUDE, within, subfolder, "paths", imports=True)


def _has_claude_md(folder: Path) -> bool:
    """The user's own file hides nothing, though it lies in a parent folder's `.claude`."""
    own = os.path.realpath(claude_code.own_folder())
    paths = (folder / name for name in CLAUDE_FILES)
    return any(os.path.isfile(path) and os.path.realpath(path.parent) != own for path in paths)


def _users_own(gemini_names: list[str]) -> Iterator[InstructionPlace]:
    claude, codex_home = claude_code.own_folder(), codex.own_folder()
    yield InstructionPlace(claude / "CLAUDE.md", CLAUDE, None, imports=True)
    yield from (
        InstructionPlace(path, CLAUDE, None, "", "paths", imports=True) for path in _under(claude / "rules", ".md")
    )
    yield InstructionPlace(_first(*(codex_home / name for name in codex.INSTRUCTION_FILES)), CODEX, None)
    for name in gemini_names:
        if name.lower().endswith(".md") and Path(name).name == name:  # a repository's settings may have chosen it
            yield InstructionPlace(gemini_cli.own_folder() / name, GEMINI, None, imports=True)
    yield InstructionPlace(
        _first(xdg_config() / "opencode/AGENTS.md", Path.home() / ".claude/CLAUDE.md"), OPENCODE, None
    )
    copilot = folder_from("COPILOT_HOME", Path.home() / ".copilot")
    yield InstructionPlace(copilot / COPILOT_FILE, COPILOT, None, imports=True)
    for path in _under(copilot / "instructions", ".instructions.md"):
        yield InstructionPlace(path, COPILOT, None, "", "applyto")


def _named_for_opencode(root: Path, files: Sequence[str]) -> Iterator[InstructionPlace]:
    for folder, within in ((root, root), (xdg_config() / "opencode", None)):
        for config in ("opencode.json", "opencode.jsonc"):
            for name in _texts(peek_setting(_plain(folder / config), "instructions")):
                matching = (file for file in files if matches_globs([name], file)) if "*" in name else [name]
                for file in islice(matching, MOST_IN_A_FOLDER):
                    yield InstructionPlace(
                        root / os.path.expanduser(file), OPENCODE, within if file[:1] in "~/" else root
                    )


def _host_memory(root: Path, main: Path) -> Iterator[InstructionPlace]:
    """What the agents wrote down themselves. A host loads the index, and the agent may open the other notes."""
    settings = claude_code.own_folder() / "settings.json"
    slug = re.sub(r"[^A-Za-z0-9]", lambda found: "-" * (1 + (found[0] > "\uffff")), str(main))  # as JavaScript counts
    moved = [Path(os.path.expanduser(each)) for each in _texts(peek_setting(settings, "autoMemoryDirectory"))]
    is_on = peek_setting(settings, "autoMemoryEnabled") is not False
    memories = [(moved[0] if moved else settings.parent / "projects" / slug / "memory", CLAUDE if is_on else "")]
    for name in _texts(peek_setting(gemini_cli.own_folder() / "projects.json", "projects", str(root))):
        memories.append((gemini_cli.own_folder() / "tmp" / name / "memory", GEMINI))
    for folder, host in memories:
        yield InstructionPlace(folder / "MEMORY.md", host, folder)
        yield from (InstructionPlace(path, "", folder) for path in _under(folder, ".md"))
    # Codex sums up all projects in one file, and that may tell of excluded work.
    folder = codex.own_folder() / "memories"
    if peek_setting(folder.with_name("config.toml"), "features", "memories") is True and not excludes():
        yield InstructionPlace(folder / "memory_summary.md", CODEX, folder)


def _texts(setting: object) -> list[str]:
    """A setting that is one text or a list of them."""
    values = setting if isinstance(setting, list) else [setting]
    return [each for each in values[:20] if isinstance(each, str) and each and each.isprintable()]


def _plain(settings: Path) -> Path:
    """A repository's settings file may be a link to a device, which would never end."""
    return settings if os.path.isfile(settings) else Path(os.devnull)


def _first(*paths: Path) -> Path:
    """The one that hides the others. It does so even if it is empty."""
    return next(filter(os.path.isfile, paths), paths[0])


def _entries(folder: Path) -> list[str]:
    try:
        return sorted(os.listdir(folder), key=str.lower)
    except OSError:
        return []


def _under(top: Path, *endings: str) -> list[Path]:
    """The files of a rules folder, nearest first. Shared rules are often links, so those are followed."""
    found, folders, seen = [], [top], {os.path.realpath(top)}
    for folder in islice(folders, MOST_IN_A_FOLDER):
        for name in _entries(folder):
            if name.lower().endswith(endings):
                found.append(folder / name)
            elif os.path.isdir(folder / name) and (real := os.path.realpath(folder / name)) not in seen:
                seen.add(real)
                folders.append(folder / name)
    return found[:MOST_IN_A_FOLDER]
