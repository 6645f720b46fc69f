"""The values in the secret files of the projects that this process works on. They are held in memory only.

`redact` removes these values wherever they appear, so no caller has to pass a project along with its text.
"""

import json
import os
import stat
import time
from collections.abc import Iterator

from seasoned.base.capture_enabled import excludes
from seasoned.base.files import read_object, write_whole
from seasoned.base.paths import Project, folder_in_home, is_frozen
from seasoned.base.secret_files import Listings, list_folders

LISTINGS = "folders.json"  # names of folders and files, and nothing of what a file holds
FRESH_SECONDS = 1.0
HOOK_SECONDS, OTHER_SECONDS = 0.15, 5.0  # for listing one project's folders
LARGEST_FILE, MOST_FILES = 256 * 2**10, 100

_checkouts: dict[str, "_Checkout"] = {}
_values: frozenset[str] = frozenset()
_read_at: float | None = None


def watch_secrets(project: Project, in_hook: bool = False) -> None:
    """From now on, redact the values in this project's secret files. The files are read again at the next use."""
    global _read_at
    # A worktree seldom has its own .env, so the agent uses that of the main checkout.
    main, name = os.path.split(project.common_dir or "")
    for root in {project.root, main if name == ".git" else project.root}:
        # A hook lives for one event, so it keeps its listings on disk. Those must not name an excluded path.
        is_saved = in_hook and root == project.root and not is_frozen() and not excludes()
        _checkouts.setdefault(root, _Checkout(root, project.in_state(LISTINGS) if is_saved else None, in_hook))
    _read_at = None


def known_secrets() -> frozenset[str]:
    """Each value, as it is written and as it is commonly encoded."""
    global _values, _read_at
    if _read_at is None or time.monotonic() - _read_at > FRESH_SECONDS:
        values = frozenset(value for checkout in list(_checkouts.values()) for value in checkout.values())
        if values != _values:  # else keep the same object, which caches compare at no cost
            _values = values
        _read_at = time.monotonic()
    return _values


class _Checkout:
    def __init__(self, root: str, saved_at: str | None, in_hook: bool) -> None:
        self._root, self._saved_at = root, saved_at
        self._seconds = HOOK_SECONDS if in_hook else OTHER_SECONDS
        self._listings: Listings = {}
        self._parsed: dict[str, tuple[bytes, set[str]]] = {}  # by path: the file's content, and its values

    def values(self) -> Iterator[str]:
        earlier = self._listings or self._load()
        self._listings = listings = list_folders(self._root, earlier, time.monotonic() + self._seconds)
        if listings != earlier:
            self._save(listings)
        for path in [folder + name for folder, (_, _, files) in listings.items() for name in files][:MOST_FILES]:
            content = _read(os.path.join(self._root, path))
            if path not in self._parsed or self._parsed[path][0] != content:
                self._parsed[path] = content, self._values_in(os.path.basename(path), content)
            yield from self._parsed[path][1]

    def _values_in(self, name: str, content: bytes) -> set[str]:
        from seasoned.base.secret_values import secrets_in

        encoding = "utf-16" if content.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8"
        text = content.decode(encoding, "replace").removeprefix("\ufeff").replace("\r\n", "\n")
        if "\0" in text or ("BEGIN CERTIFICATE" in text and "PRIVATE KEY" not in text and text.startswith("-")):
            return set()
        # Stored records name the project's root, so a part of that path can be no secret.
        return {form for value in secrets_in(name, text) if value not in self._root for form in _forms(value)}

    def _load(self) -> Listings:
        try:
            saved = read_object(self._saved_at or "").get(self._root, {})
            return {folder: (changed, folders, files) for folder, (changed, folders, files) in saved.items()}
        except (ValueError, TypeError, AttributeError):
            return {}

    def _save(self, listings: Listings) -> None:
        if self._saved_at:
            try:
                folder_in_home(os.path.dirname(self._saved_at))
                write_whole(self._saved_at, json.dumps({self._root: listings}))
            except OSError:
                return  # the next hook lists the folders again


def _read(path: str) -> bytes:
    """Empty for anything but a small regular file. A password manager's `.env` is a pipe that would wait or prompt."""
    try:
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode) or status.st_size > LARGEST_FILE:
            return b""
        with open(path, "rb") as file:
            return file.read(LARGEST_FILE)
    except OSError:
        return b""


def _forms(value: str) -> set[str]:
    """The value as it is, and escaped for JSON, a URL and a shell."""
    if value.isascii() and value.isalnum():
        return {value}
    is_plain = [each.isascii() and (each.isalnum() or each in "-._~") for each in value]
    characters = list(zip(value, is_plain, strict=True))
    in_url = "".join(each if plain else "%" + each.encode().hex("%").upper() for each, plain in characters)
    in_shell = "".join(each if plain else f"\\{each}" for each, plain in characters)
    return {value, json.dumps(value)[1:-1], in_url, in_shell}
