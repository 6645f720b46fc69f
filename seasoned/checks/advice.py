"""A tip's words. They are put together from its commands, and hold no word that came only from output."""

import re

from seasoned.checks.invocation import COSMETIC_FLAG, is_test_path
from seasoned.checks.output import KNOWN_ERROR
from seasoned.store.records.memories import Rerun, Trigger


def whole_line(rerun: Rerun) -> str:
    """`Rerun.prepare` holds one command a line. They share a shell with the working command, as an `export` must."""
    return " && ".join([*rerun.prepare.splitlines(), rerun.working])


def standing_note(rerun: Rerun) -> str:
    place = f"In `{rerun.cwd}`, run" if rerun.cwd else "Run"
    return f"{place} `{whole_line(rerun)}`, since plain `{rerun.failing}` fails."


def advice(rerun: Rerun) -> str:
    place = f"in `{rerun.cwd}`" if rerun.cwd else "here"
    return f"`{rerun.failing}` fails {place}. This works: `{whole_line(rerun)}`"


def trigger_for(rerun: Rerun, failure: str) -> Trigger:
    """With an error to tell this failure from others, the tip also serves the same command on other test files."""
    error, words = _error_mark(rerun, failure), rerun.failing.split(" ")
    while len(words) > 1 and (COSMETIC_FLAG.fullmatch(words[-1]) or (error and _is_selection(words))):
        words.pop()
    return Trigger(command=" ".join(words), error=error, directory=rerun.cwd)


def _is_selection(words: list[str]) -> bool:
    return is_test_path(words[-1]) and not re.search(r"['\"]|^(?:\S*python\S*|\w*sh|node) \S+$", " ".join(words))


def _error_mark(rerun: Rerun, failure: str) -> str:
    """A variable or flag of the remedy that the failure names, a well-known error, or another word of the remedy."""
    added = [word for word in re.findall(r"\w[\w-]{3,}", whole_line(rerun)) if word not in rerun.failing]
    named = [word for word in added if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", failure)]
    known = KNOWN_ERROR.search(failure)
    return next(iter([*filter(str.isupper, named), *([known[0]] if known else []), *named]), "")
