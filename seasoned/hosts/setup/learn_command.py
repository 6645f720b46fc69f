"""The command with which the user has their own agent read the history, in the form that each host loads."""

import json
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

from seasoned.base.injected import wrap
from seasoned.hosts.setup.host import Receipt, Registration

NAME = "seasoned:learn"
DESCRIPTION = "Find the lessons in this project's past conversations, for you to keep or drop"
MARK = "Written by `seasoned init`, and removed by `seasoned uninstall`."
HAND_OVER = (
    "The digest is long. If you can start a subagent, give it all of the text below and none of this conversation, "
    "wait for it, and pass on what it says. Otherwise do the work yourself.\n\n"
)


def orders(forks: bool) -> str:
    """What the model is told. It is marked as ours, since some hosts record it as the user's message.

    `forks` says that the host itself runs the command in a context of its own.
    """
    text = files(__package__).joinpath("templates/learn.md").read_text(encoding="utf-8").strip()
    return wrap(text if forks else HAND_OVER + text)


def for_claude_code() -> str:
    tools = "mcp__seasoned__learn, mcp__plugin_seasoned_seasoned__learn"
    fields = f"context: fork\nbackground: false\ndisable-model-invocation: true\nallowed-tools: {tools}"
    return f"---\ndescription: {DESCRIPTION}\n{fields}\n---\n{orders(forks=True)}\n"


def for_codex(name: str = NAME) -> str:
    return f"---\nname: {json.dumps(name)}\ndescription: {DESCRIPTION}\n---\n{orders(forks=False)}\n"


def for_gemini_cli() -> str:
    return f"description = {json.dumps(DESCRIPTION)}\nprompt = '''\n{orders(forks=False)}\n'''\n"


def for_opencode() -> str:
    return json.dumps({NAME: {"description": DESCRIPTION, "template": orders(forks=True), "subtask": True}})


@dataclass
class CommandFile:
    path: Path
    text: str

    def connected(self, text: str, receipt: Receipt) -> str:
        if text and not self.registration(text):
            raise ValueError("it is a command that Seasoned did not write, and needs another name")
        opening = "---\n" if self.text.startswith("---\n") else ""  # `#` starts a comment in YAML and in TOML
        return f"{opening}# {MARK}\n{self.text.removeprefix(opening)}"

    def disconnected(self, text: str, receipt: Receipt) -> str:
        return "" if self.registration(text) else text

    def registration(self, text: str) -> Registration:
        return Registration(has_command=MARK in text)
