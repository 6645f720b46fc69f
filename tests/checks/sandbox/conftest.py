import os
import shutil
import sys
from contextlib import contextmanager

import pytest

from seasoned.base.paths import find_project
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.sandbox.sandbox import sandbox_problem
from seasoned.checks.sandbox.workspace import open_workspace
from seasoned.memory.store.settings import SandboxSettings, Settings
from tests.support.product import require

# Stand in for a bubblewrap from before overlays, and for one that the kernel refuses.
OLD_BUBBLEWRAP = '#!/bin/sh\ncase " $* " in *" --overlay-src "*) echo "bwrap: Unknown option" >&2; exit 1;; esac\n'
BROKEN_BUBBLEWRAP = '#!/bin/sh\necho "bwrap: No permissions to create new namespace" >&2; exit 1\n'


@pytest.fixture
def opened(tmp_path_factory, monkeypatch):
    """`with opened(repo, mode) as workspace`, on the given snapshot or a new one."""
    require(not sandbox_problem(Settings()), "needs bubblewrap")
    real = shutil.which("bwrap")
    scripts = {"copy": f'{OLD_BUBBLEWRAP}exec {real} "$@"\n', "waived": BROKEN_BUBBLEWRAP, "none": BROKEN_BUBBLEWRAP}

    @contextmanager
    def opener(repo, mode="overlay", snapshot=None, **sandbox):
        if mode in scripts:
            if sys.platform != "linux":  # elsewhere every workspace is relocated
                pytest.skip("needs bubblewrap")
            program = tmp_path_factory.mktemp("programs") / "bwrap"
            program.write_text(scripts[mode])
            program.chmod(0o755)
            monkeypatch.setenv("PATH", f"{program.parent}{os.pathsep}{os.environ['PATH']}")
        project = find_project(repo)
        settings = Settings(sandbox=SandboxSettings(relocate=mode == "relocated", waive=mode == "waived", **sandbox))
        with open_workspace(project, snapshot or take_snapshot(project, requested=True), settings) as workspace:
            yield workspace

    return opener
