"""`seasoned init`, `uninstall` and `import`: getting started."""

import shlex
import sys
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seasoned.base.display import count, plain
from seasoned.base.errors import SeasonedError
from seasoned.base.paths import find_project, home
from seasoned.base.redact import redact
from seasoned.base.shell import plain_words
from seasoned.cli.options import json_option, open_scope, project_folder, project_option, with_scope
from seasoned.cli.printing import is_interactive, print_diff, print_json, progress, say, say_aside, skipped_files
from seasoned.hosts.setup.registry import HOST_NAMES, load_host
from seasoned.memory.store.store import Scope

if TYPE_CHECKING:
    from seasoned.hosts.setup.connection import ConfigChange
    from seasoned.hosts.setup.host import Host
MOST_CHECKS_PROPOSED = 5


def _options(command: Callable[..., None]) -> Callable[..., None]:
    hosts = click.Choice(HOST_NAMES, case_sensitive=False)
    for option in (
        json_option,
        click.option("--dry-run", is_flag=True, help="Show the changes, and make none."),
        click.option("--yes", "-y", is_flag=True, help="Ask no questions."),
        click.option("--host", "names", type=hosts, multiple=True, help="Only this agent. May be repeated."),
    ):
        command = option(command)
    return command


@click.command("init")
@_options
@project_option
def init_command(names: tuple[str, ...], yes: bool, dry_run: bool, as_json: bool, project: str | None) -> None:
    """Connect your coding agents to Seasoned.

    Adds Seasoned's MCP server and hooks to the settings of each agent that is installed. It shows each change and asks
    first.
    """
    hosts = [host for name in dict.fromkeys(names or HOST_NAMES) if (host := load_host(name)).is_installed() or names]
    if not hosts:
        raise SeasonedError(f"Found no coding agent. Name one with --host: {', '.join(HOST_NAMES)}.")
    results = _change_all(hosts, True, yes, dry_run, as_json)
    connected = [host for host in hosts if results[host.name]["state"] in ("changed", "unchanged")]
    checks = _untrusted_checks(project_folder(project)) if connected and not dry_run else []
    if as_json:
        print_json({"hosts": list(results.values()), "checks_to_trust": checks})
    elif connected and not dry_run:
        _propose_trust(project_folder(project), checks, ask=not yes)
        if not yes and is_interactive():
            from seasoned.cli.model_offer import offer_host_model

            offer_host_model(open_scope(project))
        _say_next_steps(connected)
    _exit(results)


@click.command("uninstall")
@_options
def uninstall_command(names: tuple[str, ...], yes: bool, dry_run: bool, as_json: bool) -> None:
    """Disconnect your coding agents. What was learned is kept."""
    from seasoned.hosts.setup.connection import is_connected

    hosts = [load_host(name) for name in dict.fromkeys(names or HOST_NAMES)]
    hosts = [host for host in hosts if names or host.is_installed() or is_connected(host)]
    results = _change_all(hosts, False, yes, dry_run, as_json)
    if as_json:
        print_json({"hosts": list(results.values())})
    elif any(result["state"] == "changed" for result in results.values()):
        say(f"Your memories and records are still in {home()}. Delete that folder to remove them.")
    elif not hosts:
        say("No coding agent is connected.")
    _exit(results)


def _change_all(hosts: list["Host"], connecting: bool, yes: bool, dry_run: bool, quiet: bool) -> dict[str, Any]:
    from seasoned.hosts.setup.connection import apply, plan

    if quiet and not (yes or dry_run):
        raise click.UsageError("--json cannot ask questions. Add --yes or --dry-run.")
    results: dict[str, Any] = {}
    for host in hosts:
        result = results[host.name] = {"host": host.name, "state": "unchanged", "files": []}
        try:
            changes = [] if connecting and host.has_plugin else plan(host, connecting)
            if changes and not quiet:
                _show(host, changes)
            if changes and dry_run:
                result["state"] = "planned"
            elif changes and (yes or _confirm(f"{'Connect' if connecting else 'Disconnect'} {host.title}?", True)):
                result["state"], changes = "changed", apply(host, connecting)
            elif changes:
                result["state"] = "declined"
            result["files"] = [{"path": str(change.path), "diff": _diff(change)} for change in changes]
            result["next"] = host.next_step if connecting else ""
        except SeasonedError as error:
            result |= {"state": "failed", "error": str(error)}
            say_aside(f"error: {host.title}: {error}")
        if not quiet and result["state"] != "failed":
            say(f"{host.title}: {_outcome(host, result['state'], connecting)}", "bold")
    return results


def _outcome(host: "Host", state: str, connecting: bool) -> str:
    if state in ("planned", "declined"):
        return "left as it is."
    if host.has_plugin:
        return f"connected through the plugin, which `{host.program} plugin` updates and removes."
    if state == "changed":
        return "connected." if connecting else "disconnected."
    return "already connected, nothing to change." if connecting else "not connected, nothing to change."


def _diff(change: "ConfigChange") -> str:
    """The change as a redacted diff, because nearby lines may hold another server's key."""
    return redact("\n".join(line[:300] for line in change.diff()))


def _show(host: "Host", changes: list["ConfigChange"]) -> None:
    for change in changes:
        verb = "create" if change.before is None else "delete" if change.after is None else "edit"
        say(f"\n{host.title}: {verb} {change.path}", "bold")
        print_diff(_diff(change))


def _confirm(question: str, default: bool) -> bool:
    try:
        return click.confirm(plain(question), default=default)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise click.UsageError("There is no terminal to ask in. Add --yes to go ahead without questions.") from None


def _untrusted_checks(folder: str) -> list[str]:
    """The project's known checks that the user could trust. A broken database only gives a warning here."""
    from seasoned.checks.trust import trusted_commands
    from seasoned.gate.cases.known_checks import known_checks

    if not find_project(folder).git_dir:
        return []
    try:
        scope = Scope.open(folder)
        trusted = [plain_words(command) for command in trusted_commands(scope)]
        checks = [check for check in known_checks(scope) if (words := plain_words(check)) and words not in trusted]
        return checks[:MOST_CHECKS_PROPOSED]
    except SeasonedError as error:
        say_aside(f"warning: {error}")
        return []


def _propose_trust(folder: str, checks: list[str], ask: bool) -> None:
    from seasoned.checks.trust import trust

    if checks:
        say("\nChecks run in a sandbox, with no network. A check that you trust runs in this folder, as you.")
    for check in checks:
        if not ask:
            say(f"  seasoned trust {shlex.quote(check)}")
        elif _confirm(f"Trust `{check}`?", False):
            trust(Scope.open(folder), check)


def _say_next_steps(hosts: list["Host"]) -> None:
    from seasoned.hosts.setup.host import is_temporary_install

    say("\nWhat is left for you to do:", "bold")
    for host in hosts:
        say(f"  {host.title}: {host.next_step}")
        if host.hooks_off:
            say(f"  {host.title}: Remove {host.hooks_off}, which switches every hook off.")
    if is_temporary_install():
        say("  Seasoned is running from a cache. Install it with `uv tool install`, and run `seasoned init` again.")
    in_codex = " (Codex: `$seasoned:learn`)" if any(host.name == "codex" for host in hosts) else ""
    say(f"  Type `/seasoned:learn` in your agent{in_codex} to find the lessons in past conversations.")
    say("  `seasoned doctor` tests the connection.")


def _exit(results: dict[str, Any]) -> None:
    if any(result["state"] == "failed" for result in results.values()):
        sys.exit(1)


@click.command("import")
@click.argument("path", required=False, type=click.Path(path_type=Path))
@json_option
@with_scope
def import_command(scope: Scope, path: Path | None, as_json: bool) -> None:
    """Record the tasks in past conversations, to learn from them.

    Reads transcripts of Claude Code, Codex, Gemini CLI, opencode, Cursor and Copilot CLI, skipping what it has read
    before. PATH is a transcript file or a folder of transcripts. Without PATH, Seasoned reads the folders where your
    coding agents keep theirs.
    """
    from seasoned.history.imported_episodes import import_transcripts

    with progress("Reading transcripts") as on_progress:
        result = import_transcripts(scope, path, on_progress)
    if as_json:
        return print_json(asdict(result))
    if result.files:
        calls = f"{count(result.tool_calls, 'tool call')}, of which {result.tool_errors:,} failed"
        say(f"Imported {count(result.episodes, 'task')} with {calls}.")
        for root in result.projects:
            say(f"  Project: {root}")
    else:
        say("Nothing new to import.")
    for line in skipped_files(result.skipped):
        say(line, "yellow")
    if result.unreadable_records:
        say(f"Records that were cut off, too large or unreadable: {result.unreadable_records}.", "yellow")
    if result.files:
        say("Run `seasoned learn` to learn from them now.")
    return None
