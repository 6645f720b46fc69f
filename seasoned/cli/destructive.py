"""What `forget` and `restore` share: keeping the worker out, saying what is at stake, and asking."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from seasoned.base.errors import SeasonedError
from seasoned.cli.printing import console, is_interactive

yes_option = click.option("--yes", "-y", is_flag=True, help="Do not ask.")


@contextmanager
def without_worker() -> Iterator[None]:
    from seasoned.worker.election import worker_lock

    with console(stderr=True).status("Waiting for the running worker; `seasoned pause` stops it"):
        held = worker_lock().acquire()
    with held:
        yield


def confirm(question: str, yes: bool) -> None:
    if not yes and not is_interactive():
        raise click.UsageError("There is no terminal to ask in, so nothing was changed. Give --yes to go ahead.")
    if not yes and not click.confirm(question):
        raise SeasonedError("Nothing was changed.")


def counted(counts: dict[str, int]) -> str:
    """The keys are plurals."""
    return ", ".join(f"{n:,} {noun if n != 1 else noun.replace('ies', 'ys')[:-1]}" for noun, n in counts.items())
