"""Paths that a host wrote on Windows, which one conversation spells as `D:\\shop`, `D:/shop` and `/d/shop`.

Nothing here asks the disk, so a conversation from Windows reads the same on any system.
"""

import re
from functools import lru_cache


def is_windows(path: str) -> bool:
    return (path[1:3] in (":\\", ":/") and path[0].isalpha()) or path.startswith("\\\\")


@lru_cache(maxsize=4096)
def joined(*parts: str) -> str:
    """The parts as one path in the form `D:/shop/src`."""
    import ntpath

    spelled = (re.sub(r"^(?:/([A-Za-z]):?(?:/|$)|\\\\\?\\(\w):\\)", r"\1\2:/", part) for part in parts)
    return ntpath.normpath(ntpath.join("", *spelled)).replace("\\", "/")


def under(path: str, root: str) -> str | None:
    """The path from the root, with forward slashes. None if it lies outside."""
    prefix, whole = joined(root).rstrip("/") + "/", joined(path) + "/"
    return whole[len(prefix) : -1] if whole[: len(prefix)].lower() == prefix.lower() else None


def without_root(line: str, root: str) -> str:
    """A command line with the paths under a Windows root made relative, however each is spelled."""
    first, *rest = map(re.escape, joined(root).strip("/").split("/"))
    start = rf"(?:{first}|/{first[0]}:?)" if first.endswith(":") else rf"[\\/]{{2}}{first}"
    pattern = r"(?i)(?<![\w/])" + r"[\\/]+".join([start, *rest]) + r"(?:([\\/]+)(?=[\w.])|(?![\w.-]))"
    return re.sub(pattern, lambda found: "" if found[1] else ".", line)
