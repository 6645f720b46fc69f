"""A broken sandbox is found before its first use. Here scripts stand in for Seatbelt, so its profile is only read."""

import os
import re
import shutil
import socket
import sys
from pathlib import Path

import pytest

from seasoned.checks.sandbox import sandbox as sandboxes
from seasoned.checks.sandbox.mounts import Mount, View
from seasoned.checks.sandbox.seatbelt import listening_ports, seatbelt_command
from seasoned.cli.checkup import sandbox_findings
from seasoned.memory.store.settings import SandboxSettings, Settings
from tests.support.work import TEST, verify

UNCONFINED = 'while [ "$1" != -- ]; do shift; done; shift; exec "$@"'


def script(file, text):
    file.write_text(f"#!/bin/sh\n{text}\n")
    file.chmod(0o755)
    return str(file)


@pytest.mark.skipif(sys.platform != "linux", reason="needs bubblewrap")
@pytest.mark.parametrize(
    ("change", "fault"),
    [("s/^--bind$/--ro-bind/", "cannot write in the project"), ("/^--unshare-net$/d", "can reach a server outside")],
)
def test_a_faulty_bubblewrap_gives_unknown_with_a_remedy(sandbox, scope, tmp_path, monkeypatch, change, fault):
    words = f"$(printf '%s\\n' \"$@\" | sed '{change}')"
    script(tmp_path / "bwrap", f"IFS='\n'; exec {shutil.which('bwrap')} {words}")
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    [result] = verify(scope, TEST).results
    assert (result.verdict, result.doubt) == ("unknown", "no-sandbox")
    assert fault in result.evidence and "seasoned trust" in result.evidence
    assert fault in next(sandbox_findings(Settings())).detail


@pytest.mark.parametrize(
    ("program", "fault"),
    [
        ("echo 'sandbox-exec: unbound variable' >&2; exit 65", r"cannot start \(sandbox-exec: unbound variable"),
        ("exit 0", "cannot start"),
        (UNCONFINED, "can read a hidden file, can write outside the workspace, can reach a server outside"),
    ],
)
def test_a_faulty_seatbelt_is_refused_unless_it_is_waived(tmp_path, monkeypatch, program, fault):
    monkeypatch.setattr(sandboxes, "SANDBOX_EXEC", script(tmp_path / "sandbox-exec", program))
    monkeypatch.setattr(sandboxes, "sys", type("Mac", (), {"platform": "darwin"}))
    assert re.search(f"Seatbelt.*{fault}.*outside any other sandbox", sandboxes.sandbox_problem(Settings()))
    assert sandboxes.choose_sandbox(Settings(sandbox=SandboxSettings(waive=True))) == ("waived", "")


def test_the_seatbelt_profile_denies_by_default_and_lets_the_deepest_rule_decide():
    view, odd = View(), Path('/opt/a "quoted" (项目)')
    for mount in (Mount("writable", odd / "work"), Mount("hidden", odd), Mount("readable", Path("/opt"))):
        view.add(mount)
    *words, text, _ = seatbelt_command("sandbox-exec", view, odd / "work", [5432])
    profile = re.sub(r"(?m)^;.*", "", text)
    parameters = dict(word.split("=") for word in words[2:-1:2])
    assert [parameters[f"PATH{number}"] for number in range(3)] == ["/opt", str(odd), f"{odd}/work"]
    assert set(re.findall(r'param "(\w+)"', profile)) == set(parameters)
    assert re.findall(r"\((allow|deny) file-read\*.*(PATH\d)", profile) == [
        *(("allow", "PATH0"), ("deny", "PATH1"), ("allow", "PATH2"))
    ]
    assert re.findall(r"\((allow|deny) network-outbound \((.*)\)\)", profile) == [
        ("allow", 'remote ip "localhost:*"'),
        ("allow", 'remote unix-socket (subpath (param "PATH2"))'),
        ("deny", 'remote ip "localhost:5432"'),
    ]
    assert "(deny default)" in profile and "quoted" not in profile and profile.count("(") == profile.count(")")


def test_the_ports_to_close_are_those_that_are_listened_on():
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(server.getsockname()) as client:
        ports = listening_ports()
        assert server.getsockname()[1] in ports and client.getsockname()[1] not in ports
