"""Changes one key of `config.toml`, and leaves the rest as the user wrote it, even where that is invalid."""

import math
import os
import tomllib
from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import tomlkit
from filelock import FileLock
from tomlkit.exceptions import TOMLKitError

from seasoned.base.errors import SeasonedError
from seasoned.base.paths import CONFIG, folder_in_home, in_home
from seasoned.base.redact import BOM, has_secret
from seasoned.base.rewriting import rewrite
from seasoned.memory.store.settings import Settings, known_keys, unknown_key, validate_settings


def describe_settings() -> list[dict[str, Any]]:
    """Each key with its `default` and `description`."""
    return [
        {"key": f"{section}.{name}", "default": default, "description": type(values).model_fields[name].description}
        for section, values in Settings()
        for name, default in values
    ]


def written_values() -> dict[str, Any]:
    """What the file says, by dotted key, valid or not."""
    values: dict[str, Any] = {}
    for section, table in _parse(_read()).unwrap().items():
        values |= {f"{section}.{k}": v for k, v in table.items()} if isinstance(table, dict) else {section: table}
    return values


def default_of(key: str) -> Any:
    if key not in known_keys():
        raise SeasonedError(unknown_key(key))
    return _value_in(Settings(), key)


def checked(key: str, value: object) -> Any:
    """Validate a value, and return it converted to the setting's type."""
    default_of(key)
    section, name = key.split(".")
    return _value_in(validate_settings({section: {name: value}}), key)


def set_value(key: str, words: Sequence[str]) -> Any:
    value = checked(key, _typed(key, words))
    if isinstance(value, float):
        if not math.isfinite(value):
            raise SeasonedError(f"{key} must be a finite number.")
        value = int(value) if value.is_integer() and value < 2**53 else value
    if has_secret(" ".join(words)):
        raise SeasonedError("That looks like a secret. Keep it in a variable, and name that in model.api_key_env.")
    section, name = key.split(".")
    with _editing() as document:
        if not isinstance(document.get(section), MutableMapping):
            document.pop(section, None)
            document[section] = tomlkit.table()
        document[section][name] = value
    return value


def unset_value(key: str) -> None:
    """Remove a key from the file. It may be a mistyped key that is not a setting."""
    section, _, name = key.partition(".")
    if key not in written_values():
        default_of(key)
        return
    with _editing() as document:
        if key in document:
            del document[key]
            return
        del document[section][name]
        if not document.get(section, True) and section not in Settings.model_fields:
            del document[section]


def _value_in(settings: Settings, key: str) -> Any:
    section, name = key.split(".")
    return getattr(getattr(settings, section), name)


def _typed(key: str, words: Sequence[str]) -> object:
    if not isinstance(default_of(key), list):
        if len(words) > 1:
            raise SeasonedError(f"{key} takes one value. Put it in quotes if it has spaces.")
        return words[0]
    if len(words) > 1 or not words[0].startswith("["):
        return list(filter(None, words))
    try:
        return tomllib.loads(f"value = {words[0]}")["value"]
    except tomllib.TOMLDecodeError:
        raise SeasonedError(f'{key} takes several words, or a list such as ["a", "b"].') from None


def _read() -> str:
    path = Path(in_home(CONFIG))
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise SeasonedError(f"{path} is not UTF-8. Save it as UTF-8; `seasoned config edit` opens it.") from None


def _parse(text: str) -> Any:
    try:
        return tomlkit.parse(text.removeprefix(BOM).replace("\r\n", "\n"))
    except TOMLKitError as error:
        raise SeasonedError(f"{in_home(CONFIG)} is not valid TOML: {error}. `seasoned config edit` opens it.") from None


@contextmanager
def _editing() -> Iterator[Any]:
    with FileLock(os.path.join(folder_in_home(), "config.lock")):
        before = _read()
        document = _parse(before)
        yield document
        after = (BOM if before.startswith(BOM) else "") + tomlkit.dumps(document)
        _parse(after)
        rewrite(Path(in_home(CONFIG)), after.replace("\n", "\r\n") if "\r\n" in before else after)
