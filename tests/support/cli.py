"""Fixtures that run `seasoned`: in this process, or on a real terminal."""

import json
import os
import pty
import select
import subprocess
import sys
import termios
import time
from typing import NamedTuple

import pytest

from seasoned.cli import main


class Done(NamedTuple):
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(repo, monkeypatch, capsys):
    """Run `seasoned` in this process, which spares its start-up, and insist on its exit status."""
    monkeypatch.chdir(repo)

    def run(*arguments, status=0):
        monkeypatch.setattr(sys, "argv", ["seasoned", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        done = Done(*capsys.readouterr())
        assert ended.value.code == status, done
        return done

    return run


class Terminal:
    """A program on a real terminal."""

    def __init__(self, command, cwd, variables):
        self._screen, theirs = pty.openpty()
        environment = os.environ | {"TERM": "xterm", "COLUMNS": "80", "LINES": "24"} | variables
        self.process = subprocess.Popen(
            command, cwd=cwd, env=environment, preexec_fn=lambda: os.login_tty(theirs), pass_fds=[theirs]
        )
        os.close(theirs)
        self._read, self._passed = b"", 0

    def expect(self, text):
        deadline = time.monotonic() + 60
        while (found := self._read.find(text.encode(), self._passed)) < 0:
            assert self._more() and time.monotonic() < deadline, self._read.decode()
        self._passed = found + len(text)
        return self

    def press(self, key):
        """Going into raw mode discards what was typed, so wait until the program listens for single keys."""
        deadline = time.monotonic() + 60
        while termios.tcgetattr(self._screen)[3] & termios.ICANON:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        return self.type(key)

    def type(self, text):
        os.write(self._screen, text.encode())
        return self

    def finish(self, status=0):
        while self._more():
            pass
        assert self.process.wait() == status and b"Traceback" not in self._read, self._read.decode()
        return self._read.decode()

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._screen)

    def _more(self):
        try:
            if select.select([self._screen], [], [], 1)[0]:
                self._read += (chunk := os.read(self._screen, 65536))
                return bool(chunk)
        except OSError:  # the program has closed the terminal
            return False
        return True


@pytest.fixture
def terminal(repo):
    started = []

    def start(*command, **variables):
        started.append(Terminal(command, repo, variables))
        return started[-1]

    yield start
    for each in started:
        each.close()
