"""Notes what happens in a turn, for the triggers that depend on the work so far."""

import json
import os

from seasoned.base.answers import QUESTION_TOOLS
from seasoned.base.events import Event, Json
from seasoned.base.files import paths_in, read_lines, write_whole
from seasoned.base.paths import CONVERSATIONS, TURN_LOG, Project, in_home
from seasoned.base.text import fingerprint

EARLIER = "earlier"  # the entry that sums up the finished turns: which files changed and which checks ran, and when


class TurnLog:
    """What has happened in a conversation since its turn began. Each entry has a kind under "is", and a "time".

    Hooks run side by side, so an entry is one appended line. Calls are dropped when the turn ends.
    """

    def __init__(self, session: str, project: Project) -> None:
        self.path = in_home(CONVERSATIONS, fingerprint(session), TURN_LOG, project.id)

    def entries(self, *kinds: str) -> list[Json]:
        """The entries of these kinds, or all, oldest first."""
        return [entry for entry in read_lines(self.path) if not kinds or entry["is"] in kinds]

    def others(self, since: float) -> list[list[Json]]:
        """The entries of each other conversation that has worked in the project since then."""
        paths = (os.path.join(each, TURN_LOG, os.path.basename(self.path)) for each in paths_in(in_home(CONVERSATIONS)))
        recent = (path for path in paths if path != self.path and os.path.isfile(path))
        return [read_lines(path) for path in recent if os.path.getmtime(path) >= since - 1]

    def add(self, kind: str, time: float, **fields: Json) -> None:
        os.makedirs(os.path.dirname(self.path), exist_ok=True)
        with open(self.path, "ab", buffering=0) as file:
            file.write(json.dumps({"is": kind, "time": time, **fields}).encode() + b"\n")

    def keep_only(self, *kinds: str) -> None:
        """Keep the latest entry of each of these kinds."""
        if os.path.exists(self.path):
            latest = {entry["is"]: entry for entry in self.entries(*kinds) if entry["is"] in kinds}
            write_whole(self.path, "".join(json.dumps(entry) + "\n" for entry in latest.values()))


def call_key(event: Event) -> str:
    """What a shell call's start and its end have in common. Not every host gives a call an id."""
    return fingerprint(event["agent"], event["input"])


def note(event: Event, kept: Event, project: Project) -> None:
    """Add an event to its log. `kept` is the event as it may be written down."""
    log, time, source = TurnLog(event["session"], project), event["time"], event.get("source")
    if event["kind"] == "prompt":
        # A prompt in mid-turn, after an interruption or after a question goes on with the work that is not finished.
        if log.entries("ended", "sent back") or not log.entries("began"):
            log.keep_only(EARLIER)
            log.add("began", time, snapshot=event["snapshot"], root=project.root)
        log.add("prompt", time)
    elif event["kind"] == "shell":
        run = [kept["input"], kept["exit_code"], kept["output"], kept["cwd"]]
        task = event["id"] if source == "background" else None
        log.add("shell", time, run=run, root=project.root, key=call_key(event), task=task)
    elif event["kind"] == "edit" and not event["failed"]:
        log.add("edit", time, paths=kept["input"].splitlines(), root=project.root)
    elif tool := event["tool"]:
        writes = not event["failed"] and (
            event["kind"] == "mcp" or ("edit" in tool.lower() and event["kind"] == "other")
        )
        log.add("call", time, writes=writes, asks=tool.startswith(QUESTION_TOOLS) and not event.get("answers"))
    elif source == "task ended":
        log.add("task ended", time, task=event["id"], exit_code=event["exit_code"])
    elif source in ("subagent started", "subagent ended"):
        log.add(source, time, agent=event["agent"])
    elif event["moment"] == "step" and event["input"]:
        log.add("said", time, asks=is_a_question(event["input"]))
    elif event["moment"] == "end":
        log.keep_only(EARLIER)  # the conversation may be resumed


def is_a_question(message: str) -> bool:
    """Whether the last line of prose holds a question, or a list of choices after it does. Code asks nothing."""
    for line in reversed(message[-4000:].splitlines()):
        words = "".join(line.split("`")[::2]).split()
        if any("？" in word or word.rstrip("*_\"'”)").endswith(("?", "؟")) for word in words):
            return True
        marker = words[0] if words else "-"
        is_numbered = len(marker) <= 3 and marker.endswith((".", ")"))
        if not is_numbered and not marker.startswith(("-", "•", "*")):
            return False
    return False
