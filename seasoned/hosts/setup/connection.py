"""Connecting and disconnecting a host: work out each file's new text, then write all of them or none."""

import difflib
import json
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import BOM
from seasoned.base.rewriting import rewrite
from seasoned.hosts.setup.host import Host, Receipt, Registration, drop_receipt, keep_receipt, kept_receipt, new_receipt
from seasoned.hosts.setup.registry import HOST_NAMES, load_host

FORMATS: dict[type, str] = {json.JSONDecodeError: "JSON", tomllib.TOMLDecodeError: "TOML"}


@dataclass
class ConfigChange:
    path: Path
    before: str | None  # None: there is no file
    after: str | None
    receipt: Receipt

    def diff(self) -> list[str]:
        before, after = ((text or "").splitlines() for text in (self.before, self.after))
        return list(difflib.unified_diff(before, after, n=1, lineterm=""))[2:]


def plan(host: Host, connecting: bool) -> list[ConfigChange]:
    """The changes that are due. Raises SeasonedError if any of the host's files cannot be used."""
    changes = []
    for file in host.files:
        with _explained(file.path):
            before = _read(file.path)
            text = (before or "").removeprefix(BOM)
            receipt = kept_receipt(file.path) if file.registration(text) else new_receipt(file.path)
            edited = file.connected(text, receipt) if connecting else file.disconnected(text, receipt)
            if edited == text:
                continue
            if bool(file.registration(edited)) != connecting:
                raise ValueError("it is laid out in a way that Seasoned cannot edit safely")
            if before is not None and not os.access(file.path, os.W_OK):
                raise ValueError("it is read-only")
            after = (BOM if before and before.startswith(BOM) else "") + edited
            changes.append(ConfigChange(file.path, before, after if after or receipt.existed else None, receipt))
    return changes


def apply(host: Host, connecting: bool) -> list[ConfigChange]:
    """Plan afresh, since a running host may have saved its config while the user read the diff."""
    changes, done = plan(host, connecting), []
    try:
        for change in changes:
            with _explained(change.path):
                if connecting:
                    keep_receipt(change.path, change.receipt)
                _write(change.path, change.after)
            done.append(change)
    except SeasonedError:
        for change in done:
            _write(change.path, change.before)
        raise
    if not connecting:
        _clear_up(changes)
    return changes


def registration(host: Host) -> Registration:
    found = Registration()
    for file in host.files:
        with _explained(file.path):
            part = file.registration((_read(file.path) or "").removeprefix(BOM))
        found.server = found.server or part.server
        found.server_env |= part.server_env
        found.hooks |= part.hooks
        found.lines |= part.lines
    return found


def is_connected(host: Host) -> bool:
    with suppress(SeasonedError):
        return host.has_plugin or bool(registration(host))
    return False


def connected_hosts() -> list[str]:
    with suppress(SeasonedError):  # an installation with no console scripts has nothing to connect
        return [name for name in HOST_NAMES if is_connected(load_host(name))]
    return []


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        raise SeasonedError(f"{path} was left alone: it is not UTF-8. Save it as UTF-8, and try again.") from error
    except (OSError, ValueError, TypeError, RecursionError) as error:
        cause = f"it is not valid {FORMATS[type(error)]}: {error}" if type(error) in FORMATS else error
        raise SeasonedError(f"{path} was left alone: {cause}. Correct that, and try again.") from error


def _read(path: Path) -> str | None:
    try:
        return path.read_bytes().decode()
    except FileNotFoundError:
        return None


def _write(path: Path, text: str | None) -> None:
    if text is None:
        Path(os.path.realpath(path)).unlink(missing_ok=True)
    else:
        rewrite(path, text)


def _clear_up(changes: list[ConfigChange]) -> None:
    for folder in sorted({folder for change in changes for folder in change.receipt.made_folders}, reverse=True):
        with suppress(OSError):  # it has come to hold other files
            os.rmdir(folder)
    for change in changes:
        drop_receipt(change.path)
