"""Summarises what the user allows learning to use. The answer is cached, as the settings are slow to import."""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from seasoned.base.errors import SeasonedError
from seasoned.base.files import write_whole
from seasoned.base.paths import CONFIG, in_home
from seasoned.base.text import fingerprint
from seasoned.llm.prices import price_list_path, price_warnings

CACHE = "permissions.json"
DEFAULTS = Path(__file__).parents[1] / "memory" / "store" / "settings.py"


def permissions() -> dict[str, Any]:
    """`model`, `replay_agent` and `budget`, and any `problem` with the settings, `replay_problem` with those of the
    agent, and `price_warnings` about the models."""
    config, stamp = Path(in_home(CONFIG)), ""
    with suppress(OSError, ValueError, KeyError, TypeError):
        installed = [os.path.getmtime(file) for file in (DEFAULTS, price_list_path())]
        stamp = fingerprint(installed, config.exists() and config.read_bytes())
        return dict(json.loads(Path(in_home(CACHE)).read_bytes())[stamp])
    allowed = _from_settings()
    if stamp:
        with suppress(OSError):
            write_whole(in_home(CACHE), json.dumps({stamp: allowed}))
    return allowed


def _from_settings() -> dict[str, Any]:
    from seasoned.memory.store.settings import Settings, load_settings

    try:
        settings, problem = load_settings(), None
    except SeasonedError as error:
        settings, problem = Settings(), str(error)
    return {
        "model": settings.model.for_role("critic") or settings.model.for_role("proposer"),
        "replay_agent": settings.replay.agent,
        "budget": dict(settings.budget),
        "problem": problem,
        "replay_problem": settings.replay_problem(),
        "price_warnings": price_warnings(settings),
    }
