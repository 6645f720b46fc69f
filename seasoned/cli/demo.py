"""`seasoned demo`."""

import os
import shutil
from pathlib import Path

import click

from seasoned.base.errors import SeasonedError
from seasoned.cli.printing import say
from seasoned.cli.ui import no_open_option


@click.command("demo")
@click.option("--model", metavar="NAME", help="Replay and reflect with this litellm model, within your daily budget.")
@click.option("--api-base", metavar="URL", help="The endpoint of that model, if it is not its provider's.")
@click.option("--ui", is_flag=True, help="Then open the dashboard on the demo's history, until Ctrl-C.")
@no_open_option
def demo_command(model: str | None, api_base: str | None, ui: bool, no_open: bool) -> None:
    """Watch the whole loop on a scratch project. It needs no key and leaves nothing behind."""
    import anyio

    from seasoned.demo.stage import scratch_shop
    from seasoned.demo.story import tell
    from seasoned.store.scope import Scope
    from seasoned.store.settings import Settings, validate_settings
    from seasoned.workspace.sandbox import sandbox_problem

    if no_open and not ui:
        raise click.UsageError("--no-open goes with --ui.")
    if api_base and not model:
        raise click.UsageError("--api-base goes with --model.")
    validate_settings({"model": {"name": model or "", "api_base": api_base or ""}})
    if not (shutil.which("git") and shutil.which("sh")):
        raise SeasonedError("The demo needs git and sh on the PATH. Install git; on Windows, use WSL 2.")
    problem = sandbox_problem(Settings())
    if problem and model:
        raise SeasonedError(f"A real model's commands run only in a sandbox. {problem}")
    browser_environment = None if no_open else dict(os.environ)  # the browser keeps the person's own home folder
    with scratch_shop(model, api_base) as folder:
        _scan_a_made_up_history(folder.with_name("history"))
        if model:
            say(f"\nThe daily work below is scripted. {model} does the replays and the reflection.")
        else:
            say("\nThe agent is scripted: this shows the machinery, not learning (try --model).")
        say("The checks, the replays and the decisions really run.")
        if problem:
            say("There is no sandbox here. The demo runs without one, since its commands are its own.", "yellow")
        anyio.run(tell, folder, say, not model)
        say("\nNext: `seasoned scan` in your own project, and `seasoned init` to connect your agent.")
        if ui:
            from seasoned.dashboard.serving import serve_dashboard

            say("\nThe dashboard shows this history, which goes when you stop it:", "bold")
            serve_dashboard(Scope.open(folder), 0, browser_environment)


def _scan_a_made_up_history(folder: Path) -> None:
    from seasoned.cli.scan import print_lesson
    from seasoned.demo.history import CONVERSATIONS, write_history
    from seasoned.lessons.history import read_transcripts
    from seasoned.lessons.offer import found_lessons, offer_lessons
    from seasoned.store.scope import Scope

    say(f"1. `seasoned scan` reads {len(CONVERSATIONS)} conversations, which are made up for this demo", "bold")
    write_history(folder)
    scope = Scope.open(folder)
    read_transcripts(scope, folder, lambda done, total: None)
    offer_lessons(scope, asked=True)
    for finding, candidate in found_lessons(scope):
        print_lesson(scope, "", finding, candidate, with_id=False)
