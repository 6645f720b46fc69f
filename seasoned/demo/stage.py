"""A scratch home for the demo, so that it reads and changes nothing of the user's."""

import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import tomlkit

from seasoned.base.paths import CONFIG, folder_in_home
from seasoned.demo import shop
from seasoned.store.settings import load_settings

RUNS = 200
THREAD_SECONDS = 5


@contextmanager
def scratch_shop(model: str | None, api_base: str | None) -> Iterator[Path]:
    """A real model keeps the user's model settings and limits on spending, and never runs without a sandbox."""
    config: dict[str, dict[str, object]] = {"budget": {"runs": RUNS}, "sandbox": {"waive": True}}
    if model:
        theirs = load_settings()
        chosen = theirs.model.model_dump(include={"api_base", "api_key_env", "timeout", "context_chars"})
        config = {
            "model": chosen | {"name": model} | ({"api_base": api_base} if api_base else {}),
            "budget": theirs.budget.model_dump() | {"runs": RUNS},
            "replay": {"agent": "builtin", "max_steps": 10, "json_actions": theirs.replay.json_actions},
        }
    before, threads = dict(os.environ), set(threading.enumerate())
    with tempfile.TemporaryDirectory(prefix="seasoned-demo-", ignore_cleanup_errors=True) as scratch:
        for name in [name for name in os.environ if name.startswith(("GIT_", "XDG_CONFIG_HOME"))]:
            del os.environ[name]
        os.environ.update(HOME=scratch, SEASONED_HOME=os.path.join(scratch, ".seasoned"), SEASONED_NO_WORKER="1")
        try:
            Path(folder_in_home(), CONFIG).write_text(tomlkit.dumps(config), encoding="utf-8")
            yield shop.create(Path(scratch, "shop"))
        finally:
            for thread in set(threading.enumerate()) - threads:  # one that went on would make a home again
                thread.join(THREAD_SECONDS)
            os.environ.clear()
            os.environ.update(before)
