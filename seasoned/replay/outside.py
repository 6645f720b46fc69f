"""What agents share that run as a process of their own: how they are wired to an arm, and what that arm saw."""

import os
import sys
from pathlib import Path

from seasoned.base.health import HEALTH
from seasoned.base.spool import read_events
from seasoned.hosts.commands import HOME_VARIABLE, SERVER_NAME
from seasoned.replay.homes import BIN, served
from seasoned.replay.recording import MISSES, unrecorded
from seasoned.replay.runs import Run, Stage, count_steps
from seasoned.store.records.episodes import Step

OF_ANOTHER_PLACE = ("PWD", "OLDPWD", "TMPDIR", "CLAUDE_PROJECT_DIR")


def environment(stage: Stage) -> dict[str, str]:
    """The user's own, since the agent needs its key, with the arm's `seasoned` and `seasoned-hook` first on PATH."""
    theirs = {name: value for name, value in os.environ.items() if name not in OF_ANOTHER_PLACE}
    path = os.pathsep.join([str(stage.home / BIN), stage.request.search_path])
    return theirs | {"PATH": path, HOME_VARIABLE: str(stage.home)}


def servers(stage: Stage) -> dict[str, list[str]]:
    """The arm's own server, and a stand-in for each that the case's episode used."""
    recording, file = stage.request.recording, stage.home / "recording.json"
    file.write_text(recording.model_dump_json(), encoding="utf-8")
    stand_in = [sys.executable, "-P", "-m", "seasoned.replay.recorded_server", str(file)]
    ours = {SERVER_NAME: [str(stage.home / BIN / "seasoned"), "serve"]}
    return {name: [*stand_in, name] for name in recording.servers} | ours


def steps_so_far(home: Path) -> list[Step]:
    events = (event for event in read_events(home) if event["moment"] == "step")
    return [Step(**{field: event[field] for field in Step.model_fields}) for event in events]


def observed(stage: Stage, final_message: str) -> Run:
    """The run as the arm's hooks and servers saw it."""
    transcript = steps_so_far(stage.home)
    by_hooks = [name for event in read_events(stage.home) for name in event["shown"]]
    run = Run(
        steps=count_steps(transcript),
        transcript=transcript + ([Step(kind="message", input=final_message)] if final_message else []),
        shown=list(dict.fromkeys(by_hooks + served(stage.home, "shown"))),
        loaded=list(dict.fromkeys(served(stage.home, "loaded"))),
        final_message=final_message,
    )
    if (misses := stage.home / MISSES).exists():
        return run.spoiled(unrecorded(misses.read_text(encoding="utf-8")))
    # A hook gives up before it would stall its host, and then the agent did not get this arm's memory.
    if any("Reading memory" in log.read_text(errors="replace") for log in stage.home.glob(f"{HEALTH}/*.errors")):
        return run.spoiled("A hook could not deliver the arm's memory. On a busy machine, lower `replay.parallel`.")
    return run
