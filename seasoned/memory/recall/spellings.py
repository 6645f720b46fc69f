"""The options and subcommands that a program takes in more than one spelling, so that a pattern names them all."""

_NODE = "-g --global; -D --save-dev; -f --force"
# By program, or by program and subcommand. The words between two semicolons mean the same.
_OPTIONS = {
    "git push": "-f --force; -d --delete; -u --set-upstream; -n --dry-run",
    "git commit": "-n --no-verify; -a --all; -s --signoff; -S --gpg-sign",
    "git add": "-A --all; -f --force; -u --update; -p --patch; -n --dry-run",
    "git branch": "-d --delete; -f --force; -m --move",
    "git checkout": "-f --force",
    "git switch": "-c --create; -f --force --discard-changes",
    "git clean": "-f --force; -n --dry-run",
    "git rebase": "-i --interactive",
    "git pull": "-r --rebase",
    "git tag": "-d --delete; -f --force",
    "git worktree": "-f --force",
    "git rm": "-f --force",
    "gh create": "-d --draft; -B --base",
    "gh merge": "-d --delete-branch; -s --squash; -r --rebase; -m --merge",
    "rm": "-r -R --recursive; -f --force",
    "chmod": "-R --recursive",
    "sed": "-i --in-place",
    "pip": "-U --upgrade; -e --editable; -r --requirement",
    "docker": "-f --force; -v --volumes; -a --all",
    "kubectl": "-n --namespace; -A --all-namespaces",
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), _NODE),
}
_SUBCOMMANDS = {
    "npm": {"i": "install", "add": "install", "t": "test", "rm": "uninstall", "run-script": "run"},
    "pnpm": {"i": "install", "t": "test", "rm": "remove"},
    "bun": {"i": "install"},
    "cargo": {"b": "build", "c": "check", "t": "test", "r": "run"},
}


def unversioned(program: str) -> str:
    """`pip3.12` is `pip`. `python3` is not `python`, since a rule often asks for the one in place of the other."""
    return "pip" if program.rstrip("0123456789.") == "pip" else program


def spelled_out(program: str, subcommand: str) -> str:
    return _SUBCOMMANDS.get(program, {}).get(subcommand, subcommand)


def other_spellings(program: str, words: list[str]) -> list[str]:
    """The options that the program's words hold, in each of their spellings."""
    key = next((key for word in words if (key := f"{program} {word}") in _OPTIONS), unversioned(program))
    given = {*words, *(f"-{letter}" for word in words if word[:1] == "-" and word[1:].isalpha() for letter in word[1:])}
    if key == "git push":  # `+main` forces that branch, and `:main` deletes it
        given |= {{"+": "-f", ":": "-d"}.get(word[:1], "") for word in words}
    if key == "git branch" and "-D" in given:
        given |= {"-d", "-f"}
    groups = (group.split() for group in _OPTIONS.get(key, "").split(";"))
    return [option for group in groups if not given.isdisjoint(group) for option in group]
