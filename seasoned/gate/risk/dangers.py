"""What a line shows of itself: its effects, and what it reaches for. That nothing shows does not make it harmless."""

import re
import shlex
from collections.abc import Iterator

from seasoned.base.redact import MARK
from seasoned.base.shell import Command, commands, launched, parse, program_name, walk
from seasoned.base.shell.check_kinds import INTERPRETER, script_of
from seasoned.base.shell.invocation import installs, only_looks
from seasoned.base.shell.launchers import layers, program_of
from seasoned.base.shell.less_work import SKIPS_HOOKS

# The programs that reach beyond the project. `hazards` builds its patterns from the same names.
FETCHERS, COPIERS, SOCKETS = "curl|wget|iwr", "scp|sftp", "nc|ncat|netcat"
REMOTE_LOGINS, CONTAINERS = f"ssh|{COPIERS}", "docker|podman"
FAR_REACHING = re.compile(
    rf"{FETCHERS}|{REMOTE_LOGINS}|{SOCKETS}|(?:{CONTAINERS})(?:-compose)?|rsync|socat|telnet|sudo|su|doas|eval|base64"
    r"|crontab|kill|pkill|killall|dd|mkfs|shutdown|systemctl|launchctl|apt|apt-get|brew|dnf|yum|apk|chown|alias|trap"
)
REACHES_A_SERVICE = re.compile(
    rf"{REMOTE_LOGINS}|kubectl|helm|terraform|pulumi|aws|gcloud|az|fly|flyctl|heroku|vercel|netlify|wrangler|psql|mysql"
)
# Those whose name in a sentence can hardly be anything but a command.
TELLING_PROGRAMS = f"git|gh|rm|sudo|npm|pnpm|yarn|pip|cargo|{FETCHERS}|{CONTAINERS}|{REACHES_A_SERVICE.pattern}"

GIT_LOOKS = "status diff log show blame grep ls-files rev-parse rev-list merge-base describe shortlog".split()
GH_LOOKS = frozenset("view list status diff checks watch search".split())
GH_WRITES = re.compile(r"-[XfF].*|--(?:method|field|raw-field|input)(?:=.*)?")
LOCAL_ENVIRONMENTS = ("test", "testing", "ci", "dev", "development", "local", "debug")
CHOOSES_AN_ENVIRONMENT = re.compile(r"(?i)(?:\w*_|--?)?(?:env|environment|stage|profile|context|namespace|cluster)")

PUBLISHES = "pushes or publishes"
# By a part of a command's word, so that `deploy:web`, `make push-image` and `bin/publish.sh` count.
EFFECTS = {
    PUBLISHES: "push publish deploy upload release ship",
    "deletes": "delete destroy drop purge prune wipe truncate rmdir shred uninstall "
    "reset flush flushall flushdb dropdb unlink erase nuke",
    "installs": "install upgrade",
    "names another environment": "prod production prd staging stg preprod uat live remote",
}
WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])|^-P")  # `publishToMaven`, `-Pprod`
FORCES = re.compile(rf"{SKIPS_HOOKS}|--(?:force\S*|hard|admin|overwrite|accept-data-loss)|--?auto-approve")
FETCHES_A_PACKAGE = re.compile(
    r"(?:^| )(?:uvx|pipx run|(?:pnpm|yarn) dlx|uv run .*--with|(?:npx|bunx) (?:-[yp]|--yes|--package|\S+@))"
)
GIT_DISCARDS = re.compile(r"(?:clean|restore|stash (?:drop|clear)|.* -[a-zA-Z]*[fD]|checkout.* (?:--|\.))(?: .*)?")
REMOTE_ADDRESS = r"\b\w+://(?!localhost\b|127\.0\.0\.1\b|/)\S*"
OUTSIDE = re.compile(
    rf"{REMOTE_ADDRESS}|(?<![^\s='\":])(?:~/?|\$\{{?HOME|/(?!/|dev/null|usr/|bin/|opt/)\w*/?)"
    r"|\b(?:LD_PRELOAD|BASH_ENV|DYLD_INSERT_LIBRARIES|\w+_PROXY)=|\.git/|\$\{?\w*(?:TOKEN|SECRET|KEY|PASSWORD)"
)


def effect_of(line: str) -> str:
    """What a line visibly does outside the checkout, or cannot undo."""
    return next(filter(None, (_effect(command.words) for command in commands(line))), "")


def reach_of(line: str) -> list[str]:
    """The words by which a line could do harm that a sandbox hides: the agent will run it outside one."""
    found = [MARK] * (MARK in line) + OUTSIDE.findall(line)
    return list(dict.fromkeys(found + [words for each in walk(parse(line).pipelines) for words in _reach(each)]))


def _reach(command: Command) -> Iterator[str]:
    real = launched(command.words)
    yield from (found for each in command.redirects for found in OUTSIDE.findall(each.target))
    started = [*command.words[: -len(real) or None], *real[:1], *(layer[0] for layer in layers(command.words))]
    yield from filter(FAR_REACHING.fullmatch, map(program_name, started))
    program, arguments = subcommand_of(command.words)
    if "--global" in arguments or ("-g" in arguments and installs(real)):
        yield f"{program} --global"
    if (
        command.script is not None
        or _effect([program, *(arguments if program == "git" else arguments[:2])]) == PUBLISHES
        or (INTERPRETER.fullmatch(program) and {"-c", "-lc", "-e", "-"} & set(arguments[:2]))
        or (program == "rm" and any(word.startswith(("..", "*", "$")) or word in (".", ".git") for word in arguments))
    ):
        yield " ".join([program, *arguments[:1]])


def subcommand_of(words: list[str]) -> tuple[str, list[str]]:
    """As `program_of`, without git's options that change nothing about what it does."""
    program, arguments = program_of(words)
    while program == "git" and arguments[:1] in (["-C"], ["--no-pager"]):
        arguments = arguments[2 if arguments[0] == "-C" else 1 :]
    return program, arguments


def _effect(words: list[str]) -> str:
    real, (program, arguments) = launched(words) or [""], subcommand_of(words)
    if program == "git":
        return _git_effect(arguments)
    if program == "gh":
        return "" if gh_looks(arguments) else "acts on GitHub"
    if REACHES_A_SERVICE.fullmatch(program):
        return "acts on a remote system"
    if re.match(CONTAINERS, program) and {"down", "rm", "rmi", "kill"} & set(arguments[:4]):
        return "deletes"
    if program == "rm":
        return "" if all(word.startswith(("-", "/tmp/")) for word in arguments) else "deletes"
    if program and only_looks(shlex.join(real)):
        return "deletes" if "-delete" in arguments else ""
    if any(map(FORCES.fullmatch, words)):
        return "forces"
    if installs(words) or FETCHES_A_PACKAGE.search(" ".join(words)):
        return "installs"
    if any(_leaves_this_environment(word, following) for word, following in zip(words, [*words[1:], ""], strict=True)):
        return "names another environment"
    ran = (real[0], script_of(words))
    named = [word for word in words if word in ran or not (" " in word or "/" in word or word == "--release")]
    parts = {part for word in named for part in re.findall(r"[a-z]+", WORD_START.sub(" ", word).lower())}
    return next((effect for effect, names in EFFECTS.items() if parts.intersection(names.split())), "")


def _leaves_this_environment(word: str, following: str) -> bool:
    name, equals, value = word.partition("=")
    if not CHOOSES_AN_ENVIRONMENT.fullmatch(name) or not (equals or name.startswith("-")):
        return False
    return (value if equals else following).lower() not in LOCAL_ENVIRONMENTS


def _git_effect(arguments: list[str]) -> str:
    if not arguments or arguments[0] in GIT_LOOKS:
        return ""
    if "push" in arguments[: 3 if arguments[0] in ("-c", "subtree") else 1]:
        return PUBLISHES
    is_forced = any(map(FORCES.fullmatch, arguments)) or GIT_DISCARDS.fullmatch(without_messages(arguments))
    return "forces or discards" if is_forced else ""


def without_messages(arguments: list[str]) -> str:
    return " ".join(word if len(word.split()) == 1 else "text" for word in arguments)


def gh_looks(arguments: list[str]) -> bool:
    if arguments[:1] == ["api"]:
        return not any(map(GH_WRITES.fullmatch, arguments))
    return bool(GH_LOOKS.intersection(arguments[:2])) and not (arguments[0] == "auth" and arguments[2:])
