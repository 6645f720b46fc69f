"""The ways out for a secret other than the store and a prompt: logs and exports."""

import pytest

from seasoned.base.spool import note_error
from seasoned.memory.export import export
from seasoned.memory.releases import live_memories
from seasoned.worker.crashes import note_crash
from tests.support.product import seed

SECRET = "hunter2hunter2"
LINE = f"deploy --password {SECRET}"


def text_under(folder, pattern):
    return "".join(file.read_text(encoding="utf-8") for file in folder.glob(pattern))


def test_a_hooks_error_log_holds_no_secret(home):
    note_error("codex", f"Could not run {LINE}")
    logged = text_under(home, "health/*")
    assert "deploy --password" in logged and SECRET not in logged


@pytest.mark.usefixtures("scope")
def test_the_workers_crash_log_holds_no_secret(home):
    try:
        raise ValueError(LINE)
    except ValueError:
        note_crash()
    logged = text_under(home, "*.log")
    assert "deploy --password" in logged and SECRET not in logged


def test_an_exported_memory_holds_no_secret(scope, repo):
    seed(scope, "deploy", description=f"When {LINE} fails", body=f"Run {LINE}")
    [memory] = live_memories(scope.store, scope.project.id)
    export(scope, memory, ".agents/skills")
    exported = text_under(repo, ".agents/skills/deploy/*")
    assert "deploy --password" in exported and SECRET not in exported
