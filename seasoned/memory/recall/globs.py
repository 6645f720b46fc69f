"""Matches paths against globs as `.gitignore` does, in time that no glob can make long."""

from collections.abc import Iterable


def matches_globs(globs: Iterable[str], path: str) -> bool:
    """Whether the globs name a path that is relative to the project's root. The last glob that matches decides."""
    if path.startswith(("/", "../")):
        return False
    is_named, names = False, path.split("/")
    for glob in globs:
        negated = glob.startswith("!")
        if is_named == negated and _names(glob.removeprefix("!"), names):
            is_named = not negated
    return is_named


def matches_wildcards(pattern: str, text: str) -> bool:
    """Whether the pattern spells the text. A `*` stands for any characters, and nothing else is special."""
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    at = len(first)
    for part in middle:
        if (found := text.find(part, at)) < 0:
            return False
        at = found + len(part)
    return text.startswith(first) and text.endswith(last) and len(text) - len(last) >= at


def _names(glob: str, names: list[str]) -> bool:
    """Whether the glob names the file, or a folder above it."""
    parts = [part for part in glob.split("/") if part not in ("", ".")]
    if "/" not in glob.rstrip("/"):
        parts.insert(0, "**")
    if parts[-1:] == ["**"] or glob.endswith("/"):
        parts.append("*")
    reached = {0}  # how many of the names the parts so far can stand for
    for part in parts:
        if part == "**":
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {at + 1 for at in reached if at < len(names) and _spells(part, names[at])}
        if not reached:
            return False
    return bool(parts)


def _spells(part: str, name: str) -> bool:
    if "?" not in part and "[" not in part and "\\" not in part:
        return matches_wildcards(part, name)
    import re
    from fnmatch import fnmatchcase

    escaped = re.sub(r"\\(.)", lambda hit: f"[{hit[1]}]" if hit[1] in "*?[" else hit[1], part.replace("[^", "[!"))
    return name == part or fnmatchcase(name, escaped)  # web frameworks name folders `[id]`
