"""Keeping what a request says of a skill's placeholder until the agent loads that skill, or the turn ends."""

import json
import os

from seasoned.hook.events import Event
from seasoned.hook.marks import remove, write_whole
from seasoned.hook.project import Project
from seasoned.hook.record import is_recorded
from seasoned.hook.redact import redact

HINTS_FILE = "hints.json"


class Hints:
    """One conversation's, by the skill's name. They hold a word of the user's, so they obey the rules of capture."""

    def __init__(self, folder: str) -> None:
        self._folder, self._file = folder, os.path.join(folder, HINTS_FILE)

    def keep(self, hints: dict[str, str], prompt: Event, project: Project) -> None:
        try:
            if hints and redact(prompt["input"]) == prompt["input"] and is_recorded(prompt, project):
                os.makedirs(self._folder, exist_ok=True)
                write_whole(self._file, json.dumps(hints))
        except OSError:
            pass  # the skill is still worth naming

    def read(self, call: Event, project: Project) -> dict[str, str]:
        try:
            with open(self._file, "rb") as file:
                return dict(json.load(file)) if is_recorded(call, project) else {}
        except (OSError, ValueError):
            return {}

    def drop(self) -> None:
        if os.path.exists(self._file):
            remove(self._file)
