"""What `init` notes about each file that it changes, so that `uninstall` can give it back byte for byte."""

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

from seasoned.base.marks import write_whole
from seasoned.base.paths import folder_in_home, in_home

RECEIPTS = "receipts"


@dataclass
class Receipt:
    """What a file was like before `init`, as far as its text no longer shows. It holds none of the user's settings."""

    existed: bool = False
    made_folders: list[str] = field(default_factory=list)
    empty: dict[str, str] = field(default_factory=dict)  # containers that were there and empty, with their spacing
    added: list[str] = field(default_factory=list)  # keys that the file's format demands and that it lacked


def new_receipt(path: Path) -> Receipt:
    """Hosts share folders such as ~/.config, and whichever leaves last should remove one that we made."""
    made = {folder for other in Path(in_home(RECEIPTS)).glob("*.json") for folder in _load(other).made_folders}
    folders = [str(each) for each in Path(os.path.realpath(path)).parents if str(each) in made or not each.exists()]
    return Receipt(existed=path.exists(), made_folders=folders)


def kept_receipt(path: Path) -> Receipt:
    return _load(_place(path))


def keep_receipt(path: Path, receipt: Receipt) -> None:
    folder_in_home(RECEIPTS)
    write_whole(str(_place(path)), json.dumps(asdict(receipt)))


def drop_receipt(path: Path) -> None:
    with suppress(OSError):
        _place(path).unlink()


def _place(path: Path) -> Path:
    return Path(in_home(RECEIPTS, f"{hashlib.sha256(os.fsencode(path)).hexdigest()[:16]}.json"))


def _load(file: Path) -> Receipt:
    """Without one, whatever our leaving empties is taken to be ours."""
    from pydantic import TypeAdapter  # too slow for `seasoned status`, which asks only what is connected

    try:
        return TypeAdapter(Receipt).validate_json(file.read_bytes())
    except (OSError, ValueError):
        return Receipt()
