"""`seasoned export`: shares memories with a team through git."""

import sys
from pathlib import Path

import click

from seasoned.cli.options import json_option, memory_names, with_scope
from seasoned.cli.printing import print_json, print_table, say
from seasoned.hosts.instruction_files import is_hidden_from
from seasoned.hosts.setup.connection import is_connected
from seasoned.hosts.setup.registry import load_host
from seasoned.memory.agents_md import agents_md_in, export_lessons
from seasoned.memory.catalogue import find_learned
from seasoned.memory.export import export_skills, stale_exports
from seasoned.memory.releases import live_memories
from seasoned.memory.store.store import Scope


@click.command("export")
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=memory_names)
@click.option("--all", "everything", is_flag=True, help="Every learned memory of this project.")
@click.option("--agents-md", is_flag=True, help="Keep the approved lessons in a marked block of AGENTS.md.")
@click.option("--claude", is_flag=True, help="Also write to .claude/skills, even if Claude Code is not connected.")
@click.option("--prune", is_flag=True, help="Remove unedited exports of memories that were retired or rolled back.")
@json_option
@with_scope
def export_command(
    scope: Scope, names: tuple[str, ...], everything: bool, agents_md: bool, claude: bool, prune: bool, as_json: bool
) -> None:
    """Write memories into the project, as skills or in AGENTS.md.

    Each memory becomes a folder in .agents/skills, and in .claude/skills where Claude Code is connected, with an
    evidence file. A folder that someone wrote or edited is skipped; if you gave its name, the exit status is 1.
    A memory for all your projects, or with a random-looking value such as a key, is written only if you name it.

    With --agents-md, the approved lessons go into one block of AGENTS.md, and the rest of that file stays as it is.
    """
    if not (names or everything or agents_md or prune):
        raise click.UsageError("Name the memories (`seasoned list --learned`), or give --all or --agents-md.")
    chosen = [find_learned(scope, name) for name in dict.fromkeys(names)]
    named = [memory.name for memory in chosen]
    chosen = live_memories(scope.store, scope.project.id) if everything else chosen
    for_claude = claude or is_connected(load_host("claude-code"))
    outcomes = export_lessons(scope, named) if agents_md else []
    outcomes += export_skills(scope, chosen, named, for_claude)
    outcomes += stale_exports(scope, prune)
    if as_json:
        print_json([outcome._asdict() for outcome in outcomes])
    else:
        rows = [(outcome.action, f"{outcome.path} {outcome.reason and '- '}{outcome.reason}") for outcome in outcomes]
        empty = "Nothing is learned yet: see `seasoned status`." if everything else "No export is out of date."
        print_table(("result", "path"), rows, empty)
        if agents_md and is_hidden_from("claude-code", scope.project, agents_md_in(Path(scope.project.root))):
            say("Claude Code reads CLAUDE.md instead. Add the line `@AGENTS.md` to that file.", "yellow")
        if any(outcome.action in ("written", "removed") for outcome in outcomes):
            say("Next: read the changes, then commit and push them.", "dim")
    sys.exit(any(outcome.action == "skipped" and outcome.name in names for outcome in outcomes))
