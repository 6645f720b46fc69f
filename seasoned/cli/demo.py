"""`seasoned demo`: the whole story in a scratch folder."""

import os
import shutil
from pathlib import Path

import click

from seasoned.base.errors import SeasonedError
from seasoned.cli.printing import say
from seasoned.cli.run import no_open_option


@click.command("demo")
@click.option("--model", metavar="NAME", help="Use this litellm model, within your daily budget.")
@click.option("--api-base", metavar="URL", help="The model's endpoint, if not the provider's default.")
@click.option("--ui", is_flag=True, help="Then open the dashboard on the demo's history, until Ctrl-C.")
@no_open_option
def demo_command(model: str | None, api_base: str | None, ui: bool, no_open: bool) -> None:
    """See Seasoned learn in a made-up project. It needs no API key and leaves nothing behind."""
    import anyio

    from seasoned.demo.shop import scratch_shop
    from seasoned.demo.story import tell
    from seasoned.store.settings import Settings, validate_settings
    from seasoned.store.store import Scope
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
            say(f"\nThe daily work below is scripted. {model} runs the replays and writes lessons.")
        else:
            say("\nThe agent is scripted: it shows how Seasoned works, not real learning (try --model).")
        say("The checks, the replays and the decisions really run.")
        if problem:
            say("There is no sandbox here. The demo runs without one, since it only runs its own commands.", "yellow")
        anyio.run(tell, folder, say, not model)
        say("\nNext: `seasoned scan` in your own project, and `seasoned init` to connect your agent.")
        if ui:
            from seasoned.dashboard.app import serve_dashboard

            say("\nThe dashboard shows this history, which is deleted when you stop it:", "bold")
            serve_dashboard(Scope.open(folder), 0, browser_environment)


def _scan_a_made_up_history(folder: Path) -> None:
    from seasoned.cli.showing_lessons import print_lesson
    from seasoned.demo.shop import CONVERSATIONS, scripted_reading, write_history
    from seasoned.lessons.history_sources import read_transcripts
    from seasoned.reflect.found import found_lessons
    from seasoned.reflect.reading import gather, next_prompt, take_answer
    from seasoned.store.store import Scope

    say(
        f"1. `seasoned scan` reads {len(CONVERSATIONS)} conversations made up for this demo, with a scripted model",
        "bold",
    )
    write_history(folder)
    scope = Scope.open(folder)
    read_transcripts(scope, folder, lambda done, total: None)
    if digest := next_prompt(material := gather(scope)):
        take_answer(material, scripted_reading(digest.prompt))
    for lesson in found_lessons(scope):
        print_lesson(scope, "", lesson, with_id=False)
