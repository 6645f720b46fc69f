"""The one-key prompt with which `seasoned scan` and `seasoned review` let a person decide on each lesson."""

from collections.abc import Callable, Mapping

import click

from seasoned.base.errors import SeasonedError
from seasoned.cli.printing import say, styled
from seasoned.memory.store.records import Candidate
from seasoned.memory.store.store import Scope

# Does what a key stands for. Returns True if that decided the lesson, and False to ask again.
Action = Callable[[], bool]


def ask_until_decided(actions: Mapping[str, Action], indent: str = "") -> bool:
    """Offer each action under its first letter, along with skip and quit. Returns False if the person quits."""
    while True:
        chosen = _read_choice([*actions, "skip", "quit"], indent)
        if chosen not in actions:
            return chosen == "skip"
        try:
            if actions[chosen]():
                return True
        except (SeasonedError, click.ClickException) as error:
            say(f"{indent}{error}", "red")


def _read_choice(words: list[str], indent: str) -> str:
    by_key = {word[0]: word for word in words}
    click.echo(indent + styled("  ".join(f"[{word[0]}]{word[1:]}" for word in words), "bold") + " ", nl=False)
    # An arrow key arrives as one sequence that ends in a letter, and must not count as that letter.
    while (key := click.getchar().lower()) not in by_key:
        if not key:
            raise click.Abort  # the terminal was closed
    say(key)
    return by_key[key]


def may_release(candidate: Candidate, indent: str = "") -> bool:
    """Ask for a second yes if the candidate is quarantined."""
    return candidate.state != "quarantined" or click.confirm(f"{indent}Release it despite the quarantine?")


def as_shown(scope: Scope, shown: Candidate) -> Candidate:
    """Reload a candidate, and refuse it if the worker changed it while the person was reading."""
    now = scope.store.candidates.resolve(shown.project, shown.id)
    if now.memory != shown.memory or (now.state == "quarantined") != (shown.state == "quarantined"):
        raise SeasonedError("This lesson has changed since it was shown. Skip it, and run `seasoned review` again.")
    return now
