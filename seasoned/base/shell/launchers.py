"""Finds the real command behind the words that only start it: variables, wrappers, launchers and `sh -c`.

A wrapper, such as `timeout 60`, changes nothing about which program runs. A launcher, such as `uv run`, chooses the
environment that the program comes from. Both end with the exit status of the command that they start.
"""

import re

MAX_LAYERS = 12
POSIX_SHELLS = frozenset(("sh", "bash", "zsh", "dash", "ash", "ksh", "mksh"))
WINDOWS_SHELLS = frozenset(("pwsh", "powershell", "cmd"))
_WINDOWS_ENDINGS = (".exe", ".cmd", ".bat")
# PowerShell's options that take a value, in the spellings that its help gives.
_POWERSHELL_VALUED = (
    "-executionpolicy -ep -ex -workingdirectory -wd -wo -windowstyle -w -outputformat -of -o -inputformat -if -inp "
    "-version -configurationname -config -settingsfile -settings"
).split()

# For each wrapper and launcher, the options that take the next word as their value.
_WRAPPERS = {
    "builtin": "",
    "busybox": "",
    "caffeinate": "-t -w",
    "chronic": "",
    "chrt": "",
    "command": "",
    "doas": "-u",
    "env": "-u --unset -C --chdir",
    "exec": "-a",
    "gtimeout": "-k --kill-after -s --signal",
    "ionice": "-c --class -n --classdata",
    "nice": "-n --adjustment",
    "nohup": "",
    "stdbuf": "-i -o -e",
    "sudo": "-u --user -g --group",
    "taskset": "",
    "time": "-f --format -o --output",
    "timeout": "-k --kill-after -s --signal",
    "unbuffer": "",
}
_WITH_ONE_OPERAND = ("timeout", "gtimeout", "taskset", "chrt")
_UV = "--with --with-requirements --extra --group --python -p --package --project --directory --env-file --from"
_NODE = "-p --package --filter -F -C --dir --prefix --cwd --workspace"
_LAUNCHERS = {
    "xvfb-run": "-n -s --server-args",
    "cross-env": "",
    "uvx": _UV,
    "uv run": _UV,
    "coverage run": "--source --rcfile --include --omit",
    "bundle exec": "",
    **dict.fromkeys(("npx", "bunx", "npm exec", "pnpm exec", "yarn exec"), _NODE),
    **dict.fromkeys(("poetry run", "pipenv run", "pdm run", "rye run", "pixi run"), "-e --environment -C"),
    **dict.fromkeys(("conda run", "mamba run", "micromamba run"), "-n --name -p --prefix"),
    **dict.fromkeys(("mise exec", "mise x", "rtx exec", "rtx x"), ""),
}
_LAUNCHER_PROGRAMS = {name.partition(" ")[0]: options for name, options in _LAUNCHERS.items()}
# With one of these options the program looks a command up, or reads it from a string, so it is no mere prefix.
_STARTS_NO_WORDS = {
    "command": ("-v", "-V"),
    "env": ("-S", "--split-string"),
    "sudo": ("-b", "-l", "-s", "-i"),
    **dict.fromkeys(("npx", "npm exec", "pnpm exec"), ("-c", "--call", "--shell-mode")),
}
_XARGS = "-I -n -P -L -d -E -s -a"
# The options that many programs let stand before a subcommand, with a value in the next word.
VALUED_OPTIONS = frozenset(
    f"{_UV} {_NODE} -c -f -j -n -R -w -Z --git-dir --work-tree --config --manifest-path --file --repo --namespace "
    "--context --profile --project-name --color".split()
)


def program_name(word: str) -> str:
    name = word.rpartition("/")[2]
    return name.rpartition("\\")[2][:-4].lower() if name[-4:].lower() in _WINDOWS_ENDINGS else name


def is_assignment(word: str) -> bool:
    name, equals, _ = word.partition("=")
    return bool(equals) and name.isascii() and name.removesuffix("+").isidentifier()


def unwrapped(words: list[str]) -> list[str]:
    """The command without the variables and wrappers in front of it."""
    return _without_prefix(words, launchers=False)


def launched(words: list[str]) -> list[str]:
    """The command without the variables, wrappers and launchers in front of it."""
    return _without_prefix(words, launchers=True)


def program_of(words: list[str]) -> tuple[str, list[str]]:
    """The bare name of the program that a command really runs, and its arguments."""
    first, *arguments = launched(words) or [""]
    return program_name(first), arguments


def layers(words: list[str]) -> list[list[str]]:
    """The command as each program in it gets it: `timeout 9 npx tsc` gives itself, `npx tsc` and `tsc`."""
    found: list[list[str]] = []
    at = 0
    while at < len(words) and len(found) < MAX_LAYERS:
        if is_assignment(words[at]):
            at += 1
            continue
        found.append(words[at:])
        name = program_name(words[at])
        if name == "xargs":
            at = _after_options(words, at + 1, name, _XARGS)
        elif name == "find":
            at = next((n + 1 for n in range(at, len(words)) if words[n] in ("-exec", "-execdir")), len(words))
        elif name in POSIX_SHELLS:
            options, operands = shell_options(words[at:])
            at = len(words) - (0 if "-c" in options or "-n" in options else len(operands))
        else:
            at = _after_prefix(words, at, launchers=True)
    return found


def shell_options(words: list[str]) -> tuple[list[str], list[str]]:
    """The options of a shell or of `set`, one by one (`-e`, `+x`, `-pipefail`, `--login`), and the words after them."""
    options, at = [], 1
    while at < len(words) and len(word := words[at]) > 1 and word[0] in "-+":
        at += 1
        if word == "--":
            break
        if word.startswith("--"):
            options.append(word)
            at += 1 if word in ("--rcfile", "--init-file") else 0
            continue
        for letter in word[1:]:
            takes_a_name = letter in "oO" and at < len(words)
            options.append(word[0] + (words[at] if takes_a_name else letter))
            at += 1 if takes_a_name else 0
    return options, words[at:]


def shell_script(words: list[str]) -> str | None:
    """The script, if the words are `sh -c SCRIPT` in any spelling, or what stands for that on Windows."""
    name = program_name(words[0]).lower() if words else ""
    if name in WINDOWS_SHELLS:
        option, rest = windows_shell_operands(words)
        # There a backslash parts folders, and `&` before a command only calls it.
        return " ".join(rest).replace("\\", "/").removeprefix("& ") if option == "command" and rest else None
    if name not in POSIX_SHELLS:
        return None
    options, operands = shell_options(words)
    return operands[0] if "-c" in options and operands else None


def windows_shell_operands(words: list[str]) -> tuple[str, list[str]]:
    """Whether PowerShell or cmd is given a "command" or a "file", and the words of that."""
    name, at = program_name(words[0]).lower(), 1
    while at < len(words) and words[at].startswith("/" if name == "cmd" else "-"):
        option, at = words[at].lower(), at + 1
        if option in ("/c", "//c") or (option.startswith("-c") and "-command".startswith(option)):
            return "command", words[at:]
        if option.startswith("-f") and "-file".startswith(option):
            return "file", words[at:]
        if option in ("-e", "-ec") or option.startswith("-enc"):
            return "", []
        at += option in _POWERSHELL_VALUED
    return {"pwsh": "file", "powershell": "command"}.get(name, ""), words[at:]


def _without_prefix(words: list[str], *, launchers: bool) -> list[str]:
    at = 0
    while at < len(words):
        if "=" in words[at] and is_assignment(words[at]):
            at += 1
            continue
        following = _after_prefix(words, at, launchers=launchers)
        if following >= len(words):  # it starts nothing, so it is the command itself
            break
        at = following
    return words[at:]


def _after_prefix(words: list[str], at: int, *, launchers: bool) -> int:
    """The position of the command that the word at `at` starts, or the end if it starts none."""
    name = program_name(words[at])
    if name in _WRAPPERS:
        return _after_options(words, at + 1, name, _WRAPPERS[name]) + (1 if name in _WITH_ONE_OPERAND else 0)
    return _after_launcher(words, at, name) if launchers else len(words)


def _after_launcher(words: list[str], at: int, name: str) -> int:
    """The position of the command that a launcher starts, or the end if `name` is no launcher."""
    if name.startswith("py") and re.fullmatch(r"python[\d.]*|py", name):
        return _after_module_option(words, at + 1)
    if name not in _LAUNCHER_PROGRAMS:
        return len(words)
    if name not in _LAUNCHERS:
        at = _after_options(words, at + 1, name, _LAUNCHER_PROGRAMS[name])
        if at >= len(words) or (name := f"{name} {words[at]}") not in _LAUNCHERS:
            return len(words)
    at += 1
    while name.startswith(("mise", "rtx")) and at < len(words) and "@" in words[at]:  # the versions of tools
        at += 1
    return _after_options(words, at, name, _LAUNCHERS[name])


def _after_module_option(words: list[str], at: int) -> int:
    while at < len(words) and words[at].startswith("-") and words[at] not in ("-c", "-"):
        if words[at] == "-m":
            return at + 1
        at += 2 if words[at] in ("-W", "-X") else 1
    return len(words)


def _after_options(words: list[str], at: int, name: str, with_value: str) -> int:
    valued, refused = with_value.split(), _STARTS_NO_WORDS.get(name, ())
    while at < len(words) and words[at].startswith("-"):
        if words[at].startswith(refused):
            return len(words)
        if words[at] == "--":
            return at + 1
        at += 2 if words[at] in valued else 1
    return at
