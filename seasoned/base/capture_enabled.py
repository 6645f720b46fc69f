"""Everything that stops capture: the pause, a project's switch, and excluded paths."""

import json
import os

from seasoned.base.errors import SeasonedError
from seasoned.base.files import read_object, write_whole
from seasoned.base.paths import CONFIG, OWN_RUN_VARIABLE, PAUSED, Project, in_home, is_frozen, is_paused

PARSED_EXCLUDES = "excludes.json"


def is_capture_enabled(project: Project, cwd: str | os.PathLike[str]) -> bool:
    return not (is_paused() or is_switched_off(project) or _is_out_of_bounds(project, cwd))


def is_only_paused(project: Project) -> bool:
    """Whether nothing but a pause stops capture. The user can then still change their rules in the conversation."""
    return (is_paused() or is_switched_off(project)) and not _is_out_of_bounds(project, project.root)


def _is_out_of_bounds(project: Project, cwd: str | os.PathLike[str]) -> bool:
    is_own_run = is_frozen() or bool(os.environ.get(OWN_RUN_VARIABLE))
    return is_own_run or is_excluded(os.fspath(cwd), project.root, excludes())


def is_switched_off(project: Project) -> bool:
    return os.path.exists(project.in_state(PAUSED))


def is_excluded(path: str, root: str, patterns: list[str]) -> bool:
    """Whether a pattern names the path or a folder above it. A relative pattern matches at any depth."""
    if not patterns:
        return False
    from fnmatch import fnmatchcase

    path = os.path.normpath(os.path.join(root, os.path.expanduser(path.replace("\0", ""))))
    spellings = {os.path.normcase(spelling + os.sep) for spelling in (path, os.path.realpath(path))}
    for pattern in filter(str.strip, patterns):
        pattern = os.path.normpath(os.path.expanduser(pattern.removesuffix("/**").removesuffix("/*")))
        pattern = os.path.realpath(pattern) if os.path.isabs(pattern) else os.path.join("*", pattern)
        folder = os.path.normcase(pattern.rstrip(os.sep) + os.sep)
        if any(spelling.startswith(folder) or fnmatchcase(spelling, folder + "*") for spelling in spellings):
            return True
    return False


def excludes() -> list[str]:
    """The setting `capture.exclude`. Importing a TOML parser would use half of a hook's time, so the result is kept."""
    try:
        with open(in_home(CONFIG), "rb") as file:
            text, status = file.read(), os.fstat(file.fileno())
    except (FileNotFoundError, NotADirectoryError):
        return []
    if b"exclude" not in text.lower().replace(b"\0", b""):  # in UTF-16 too: what cannot be read must stop capture
        return []
    stamp = f"{status.st_mtime_ns} {status.st_size}"
    if (patterns := read_object(in_home(PARSED_EXCLUDES)).get(stamp)) is None:
        patterns = _parse_excludes(text)
        write_whole(in_home(PARSED_EXCLUDES), json.dumps({stamp: patterns}))
    return list(patterns)


def _parse_excludes(text: bytes) -> list[str]:
    import tomllib

    try:
        settings = tomllib.loads(text.decode("utf-8-sig"))
        patterns = settings.get("capture", {}).get("exclude", [])
    except (ValueError, AttributeError) as error:
        problem = str(error)
    else:
        if mistyped := [key for key in _keys(settings) if "exclude" in key.lower() and key != "capture.exclude"]:
            problem = f"the setting is capture.exclude, not {mistyped[0]}"
        elif isinstance(patterns, list) and all(isinstance(pattern, str) for pattern in patterns):
            return patterns
        else:
            problem = "capture.exclude must be a list of texts"
    raise SeasonedError(
        f"Nothing is recorded until {in_home(CONFIG)} is corrected, as it may exclude paths: {problem}."
    )


def _keys(table: dict[str, object]) -> list[str]:
    """The dotted key of each value."""
    keys = []
    for name, value in table.items():
        keys += [f"{name}.{key}" for key in _keys(value)] if isinstance(value, dict) else [name]
    return keys
