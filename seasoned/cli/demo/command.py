"""`seasoned demo`: the whole story in a scratch folder."""

import os
import shutil
from pathlib import Path

import click

from seasoned.base.display import count, date_of
from seasoned.base.errors import SeasonedError
from seasoned.base.loading import loading
from seasoned.cli.printing import say, say_indented
from seasoned.cli.run import no_open_option
from seasoned.cli.showing_lessons import print_lesson
from seasoned.memory.store.settings import Settings, validate_settings
from seasoned.memory.store.store import Scope
from seasoned.memory.summaries import decision_text, probed_moments

BAR_FOR_ONE = 12  # characters, for one repeat in each conversation


@click.command("demo")
@click.option("--model", metavar="NAME", help="Use this litellm model, within your daily budget.")
@click.option("--api-base", metavar="URL", help="The model's endpoint, if not the provider's default.")
@click.option("--ui", is_flag=True, help="Then open the dashboard on the demo's history, until Ctrl-C.")
@no_open_option
def demo_command(model: str | None, api_base: str | None, ui: bool, no_open: bool) -> None:
    """See Seasoned learn in a made-up project. It needs no API key and leaves nothing behind."""
    with loading():
        import anyio

        from seasoned.checks.sandbox.sandbox import sandbox_problem
        from seasoned.cli.demo.shop import scratch_shop
        from seasoned.cli.demo.story import tell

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
        say("The project and its conversations are made up. The model is scripted, and so is the agent:")
        say("this shows how Seasoned works, not real learning. The gate, the hook and the checks really run.")
        if model:
            say(f"In steps 5 and 6, {model} runs the replays and writes lessons.")
        if problem:
            say("There is no sandbox here. The demo runs without one, since it only runs its own commands.", "yellow")
        scope = Scope.open(folder)
        for step in (_read_the_history, _probe, _stop_a_mistake, _go_on_working):
            step(scope)
        anyio.run(tell, folder, say, not model)
        _say_whether_it_helps(scope)
        say("\nNext: `seasoned scan` in your own project, and `seasoned init` to connect your agent.")
        if ui:
            from seasoned.dashboard.app import serve_dashboard

            say("\nThe dashboard shows this history, which is deleted when you stop it:", "bold")
            serve_dashboard(scope, 0, browser_environment)


def _read_the_history(scope: Scope) -> None:
    from seasoned.cli.demo.conversations import PAST, write_history
    from seasoned.history.importer import read_transcripts
    from seasoned.reflect.found import found_lessons

    say(f"\n1. The model reads {len(PAST)} past conversations, and each lesson cites your words", "bold")
    project = Path(scope.project.root)
    write_history(history := project.with_name("history"), project)
    read_transcripts(scope, history, lambda done, total: None)
    _read(scope)
    for lesson in found_lessons(scope):
        print_lesson(scope, "", lesson, with_id=False)


def _probe(scope: Scope) -> None:
    from seasoned.cli.demo.reader import ScriptedReader
    from seasoned.gate.probes.decide import ModelProber
    from seasoned.gate.probes.sampling import ProbeModels
    from seasoned.gate.process import process

    say("\n2. The gate probes each safe lesson that three conversations show, and releases it by itself", "bold")
    model = ScriptedReader()
    for decision in process(scope, None, model, ModelProber(scope, ProbeModels(model, model, model))):
        say(f"   {decision.outcome:<9} {decision_text(scope, decision)}", "green")
        for moment in probed_moments(scope, decision)[:1]:
            for side in ("without", "with"):
                say(f"{'':13}{side.title()} it: {moment[side][0]['action']}", "dim")
            say(f"{'':13}{moment['recorded']}", "dim")


def _stop_a_mistake(scope: Scope) -> None:
    from seasoned.cli.demo.conversations import GERMAN, PAGES, TRANSLATION, LiveConversation
    from seasoned.cli.demo.reader import GENERATED
    from seasoned.gate import inbox

    say("\n3. Only you can arm a trigger. You keep the lesson on `.po` files, and it stops a mistake", "bold")
    for candidate in inbox.waiting(scope):
        if candidate.memory and candidate.memory.body == GENERATED:
            inbox.approve(scope, candidate)
    conversation = LiveConversation(Path(scope.project.root), "made-up-translation")
    conversation.play(TRANSLATION)
    say_indented(f"You ask: “{TRANSLATION}”. The agent is about to edit {GERMAN[1]}.", "")
    say_indented(conversation.refusal_of(GERMAN) or "The hook did not answer in time.", "yellow")
    conversation.play(PAGES)
    conversation.finish()


def _go_on_working(scope: Scope) -> None:
    from seasoned.cli.demo.conversations import LATER, LiveConversation

    say(f"\n4. {len(LATER)} more conversations begin with the lessons, and the model reads those too", "bold")
    for number, steps in enumerate(LATER):
        conversation = LiveConversation(Path(scope.project.root), f"made-up-later-{number}")
        conversation.play(*steps)
        conversation.finish()
        say_indented("You say: " + ", and then ".join(f"“{each}”" for each in steps if isinstance(each, str)), "")
    _read(scope)


def _say_whether_it_helps(scope: Scope) -> None:
    from seasoned.dashboard.overview import overview

    say("\n7. Is it helping? `seasoned status` and the dashboard give the same answer", "bold")
    helps = overview(scope.store, scope.project)["helps"]
    for line in helps["answer"]:
        say_indented(line["text"], "")
    say("\n    Times that you had to say a kept lesson, for each conversation (░ before, █ since):")
    for period in (each for each in helps["plot"] if each["conversations"]):
        before, since, conversations = period["before"], period["since"], period["conversations"]
        bar = "░" * round(BAR_FOR_ONE * before / conversations) + "█" * round(BAR_FOR_ONE * since / conversations)
        told = f"{before + since} in {count(conversations, 'conversation')}"
        say(f"    {date_of(period['start'])}  {told:<22}{bar}".rstrip())


def _read(scope: Scope) -> None:
    from seasoned.cli.demo.reader import ScriptedReader
    from seasoned.history.intake import take_in
    from seasoned.reflect.reading import gather, read_with

    take_in(scope.store)
    read_with(gather(scope), ScriptedReader())
