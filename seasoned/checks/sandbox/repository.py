"""Copies a repository for a workspace: its index, refs, stashes, hooks, settings and history, without their secrets."""

import contextlib
import json
import os
import re
import shlex
import shutil
from functools import cache
from pathlib import Path

from seasoned.base.capture_enabled import excludes
from seasoned.base.files import write_whole
from seasoned.base.git import Git, as_lines, split_paths
from seasoned.base.paths import Project, is_inside
from seasoned.base.redact import has_secret
from seasoned.base.secret_files import is_doubtful, is_secret, is_secret_file
from seasoned.base.snapshot import store_folder
from seasoned.base.text import fingerprint
from seasoned.base.tree import Exclusions
from seasoned.checks.sandbox.files import copy_folder
from seasoned.checks.sandbox.stand_ins import StandIns

LARGEST_FILTERED_KB = 500 * 2**10
_COPIED = {"refs", "reftable", "logs", "info", "hooks", "rebase-merge", "rebase-apply", "sequencer"}
_MADE_ANEW = {"objects", "modules", "config", "config.worktree"}
_EVERYTHING = ("rev-list", "--objects", "--all", "--reflog", "--indexed-objects", "--missing=allow-any")
_USERS_FILES = {"core.excludesfile": "ignore", "core.attributesfile": "attributes"}
_REPLACED = re.compile(r"include(?:if)?\..*|core\.(?:worktree|fsmonitor|excludesfile|attributesfile)|.*\.gpgsign")
_MAY_SIGN_IN = re.compile(r"(?:credential|http|url|sendemail|imap)\..*")
# Tools keep tokens among the user's own settings, so of those only git's are taken.
_GITS_OWN = re.compile(
    r"(?:core|diff|status|filter|apply|user|init|pull|push|merge|rebase|log|grep|tag|branch|submodule|alias|index)\..*"
)


def copy_repository(owner: Project, place: Path, stand_ins: StandIns) -> None:
    """Copy all that `owner` and its other worktrees share, but for settings and objects."""
    waiting = [(Path(str(owner.common_dir)), place)]
    while waiting:
        source, target = waiting.pop()
        target.mkdir(parents=True, exist_ok=True)
        for entry in (each for each in source.iterdir() if each.name not in _MADE_ANEW):
            twin = target / entry.name
            with contextlib.suppress(FileNotFoundError):  # git is at work
                if entry.name == "worktrees":
                    waiting += [(each, twin / each.name) for each in entry.iterdir() if each.is_dir()]
                elif entry.is_dir() and entry.name in _COPIED:
                    copy_folder(entry, twin)
                elif entry.is_dir() or is_secret_file(str(source), entry.name):  # such as git-crypt's keys
                    stand_ins.withhold(entry, twin, f".git/{entry.name}, which may hold secrets.")
                elif entry.is_file() and entry.suffix != ".lock":
                    shutil.copy2(entry, twin)


def copy_settings(owner: Project, common: Path, own: Path, seen_at: Path, stand_ins: StandIns) -> None:
    """Write the settings that hold in `owner`. Commands find the folder `common` at `seen_at`."""
    git = Git(str(owner.git_dir), owner.root, own=False)
    rows = split_paths(git("config", "--list", "-z", "--includes", "--show-scope"))
    texts = {"global": "", "local": _setting("include.path", "config.user"), "worktree": ""}
    for scope, row in zip(rows[::2], rows[1::2], strict=True):
        key, has_value, value = row.partition("\n")
        if scope not in texts or _REPLACED.fullmatch(key):
            continue
        is_foreign = scope == "global" and not _GITS_OWN.fullmatch(key)
        may_sign_in = _MAY_SIGN_IN.fullmatch(key) or re.search(r"https?://\S+@", row)
        if is_foreign or may_sign_in or has_secret(f"{key}={value}"):
            stand_ins.settings.append(key)
            if not key.startswith("remote."):
                continue
            value = "https://withheld.invalid/"
        texts[scope] += _setting(key, value if has_value else "true")
        if re.fullmatch(r"remote\..+\.url", key) and _is_folder_elsewhere(value, owner.root):
            stand_ins.blank(common / "remote", "a remote in a folder that the sandbox hides.")
            for program in ("uploadpack", "receivepack"):
                texts[scope] += _setting(key[:-3] + program, f"cat {shlex.quote(str(seen_at / 'remote'))} >&2; false")
    for key, name in _USERS_FILES.items():
        if os.path.isfile(file := Path(owner.root, users_git_file(git, key, name))):
            shutil.copyfile(file, common / f"user-{name}")
            texts["global"] += _setting(key, str(seen_at / f"user-{name}"))
    files = {"global": common / "config.user", "local": common / "config", "worktree": own / "config.worktree"}
    for scope, file in files.items():
        file.write_bytes(os.fsencode(texts[scope]))


def users_git_file(git: Git, key: str, name: str) -> str:
    """The file that a setting names, or else the one of that name in git's usual folder."""
    usual = os.path.join(os.environ.get("XDG_CONFIG_HOME") or "~/.config", "git", name)
    return git.line("config", "--path", "--default", usual, key)


def object_folders(owner: Project) -> list[Path]:
    """Where the repository's objects are, those that it borrows included."""
    counts = Git(str(owner.git_dir), own=False).line("count-objects", "-v")
    return [Path(str(owner.common_dir), "objects").resolve(), *map(Path, re.findall(r"(?m)^alternate: (.+)", counts))]


def borrow_objects(place: Path, folders: list[Path]) -> None:
    for name in ("info", "pack"):
        (place / "objects" / name).mkdir(parents=True, exist_ok=True)
    (place / "objects/info/alternates").write_bytes(os.fsencode("".join(f"{folder}\n" for folder in folders)))


def copy_objects_but(secret: set[str], owner: Project, place: Path, own: Path, stand_ins: StandIns) -> None:
    """Give the copy objects of its own, with a stand-in for each version of a file that is withheld."""
    theirs = Git(str(owner.git_dir), own=False)
    sizes = re.findall(r"(?m)^size(?:-pack)?: (\d+)", theirs.line("count-objects", "-v"))
    borrow_objects(place, object_folders(owner))
    if sum(map(int, sizes)) > LARGEST_FILTERED_KB:
        stand_ins.watch(own / "HEAD", "git's history, which holds a secret file and is too large to copy without it.")
    else:
        kept = [name for name in theirs.line(*_EVERYTHING, "--no-object-names").split() if name not in secret]
        Git(str(place))("pack-objects", "-q", "--window=0", f"{place}/objects/pack/pack", stdin=as_lines(kept))
    borrow_objects(place, [])
    for name in secret:
        stand_ins.blank(place / "objects" / name[:2] / name[2:], "a secret or excluded file in git's history.")


def secret_objects(project: Project, owner: Project) -> set[str]:
    """The stored versions of secret and excluded files. History that was searched before is not searched again."""
    git, excluded = Git(str(owner.git_dir), owner.root, own=False), Exclusions(project.root)
    prefix = os.path.relpath(owner.root, project.root)
    saved = os.path.join(store_folder(project, "searched"), fingerprint(owner.common_dir, excludes()))
    try:
        searched, found = json.loads(Path(saved).read_bytes())
    except (OSError, ValueError):
        searched, found = [], []

    @cache
    def is_withheld(path: str) -> bool:
        return excluded.match(os.path.join(prefix, path)) or (not is_doubtful(path) and is_secret(path))

    tips = git.line("rev-list", "--no-walk", "--all", "--reflog").split()
    known = as_lines([f"^{tip}" for tip in searched])
    for row in git.line(*_EVERYTHING, "--ignore-missing", "--stdin", stdin=known).split("\n"):
        name, _, path = row.partition(" ")
        if path and (
            is_withheld(path) or (is_doubtful(path) and is_secret(path, git("cat-file", "-p", name, statuses=(0, 128))))
        ):
            found.append(name)
    facts = git.line("cat-file", "--batch-check", stdin=as_lines(set(found)))
    found = re.findall(r"(\w+) blob [1-9]", facts)
    write_whole(saved, json.dumps([tips, found]))
    return set(found)


def _is_folder_elsewhere(url: str, root: str) -> bool:
    folder = os.path.join(root, os.path.expanduser(url.removeprefix("file://")))
    return os.path.exists(folder) and not is_inside(folder, root)


def _setting(key: str, value: str) -> str:
    def quoted(text: str) -> str:
        return '"' + re.sub(r'(["\\])', r"\\\1", text).replace("\n", r"\n") + '"'

    section, _, rest = key.partition(".")
    subsection, has_one, name = rest.rpartition(".")
    return f"[{section}{f' {quoted(subsection)}' if has_one else ''}]\n\t{name} = {quoted(value)}\n"
