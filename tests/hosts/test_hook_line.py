"""The line that starts our hook works in the shell that the host uses, and `doctor` tries it there."""

import json
import shutil
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seasoned.base.errors import SeasonedError
from seasoned.hosts.setup import hook_line, host
from seasoned.hosts.setup.connection import apply, registration
from seasoned.hosts.setup.probe import probe_hook
from seasoned.hosts.setup.registry import load_host
from tests.support.product import require

TEXTS = st.text("a '’\"$&;`=\\项", min_size=1)


@pytest.fixture
def awkward_install(tmp_path, monkeypatch):
    (folder := tmp_path / "Jo O’Neil's $tools").mkdir()
    (folder / "seasoned-hook").symlink_to(host.script("seasoned-hook"))
    monkeypatch.setattr(host, "script", lambda name: str(folder / name))


def on_windows(monkeypatch):
    monkeypatch.setattr(hook_line, "is_windows", lambda: True)


@given(TEXTS, TEXTS, st.booleans())
def test_a_line_reads_back_as_its_command(folder, home, for_windows):
    command = [hook_line.ENV, f"SEASONED_HOME={home}", f"{folder}/seasoned-hook", "codex"]
    assert host.our_hook({"command": hook_line.spelled(command, for_windows)}) == command


def test_an_ordinary_windows_path_needs_no_shell_in_particular():
    line = hook_line.spelled([r"C:\Users\jo\.local\bin\seasoned-hook.exe", "codex"], for_windows=True)
    assert (line, bool(host.our_hook({"command": line}))) == ("C:/Users/jo/.local/bin/seasoned-hook.exe codex", True)


def test_connecting_again_on_windows_replaces_a_posix_line_and_names_the_shell(awkward_install, monkeypatch):
    apply(load_host("claude-code"), connecting=True)
    on_windows(monkeypatch)
    apply(load_host("claude-code"), connecting=True)
    settings = Path.home() / ".claude/settings.json"
    [[handler]] = [group["hooks"] for group in json.loads(settings.read_text())["hooks"]["Stop"]]
    assert (handler["shell"], hook_line.needs_powershell(handler["command"])) == ("powershell", True)
    apply(load_host("claude-code"), connecting=False)
    assert not settings.exists()


@pytest.mark.parametrize("has_own_home", [True, False])
def test_powershell_runs_the_line_for_windows_and_doctor_rejects_another(has_own_home, awkward_install, monkeypatch):
    require(shutil.which("pwsh"), "PowerShell is not installed")
    monkeypatch.setenv("POWERSHELL_TELEMETRY_OPTOUT", "1")
    if not has_own_home:
        monkeypatch.setattr(host, "home_env", dict)
    posix = host.hook_handler("codex")["command"]
    on_windows(monkeypatch)
    apply(load_host("gemini-cli"), connecting=True)
    [line] = registration(load_host("gemini-cli")).lines
    probe_hook(load_host("gemini-cli"), line)
    with pytest.raises(SeasonedError, match="recorded nothing"):
        probe_hook(load_host("codex"), posix)
