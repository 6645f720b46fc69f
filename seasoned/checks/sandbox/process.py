"""Runs one command under caps on time, memory, disk space and output, until it ends or is told to stop."""

import contextlib
import os
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import IO, Literal

import psutil

from seasoned.checks.sandbox.usage import Limit, Limits, Meter, descendants

OUTPUT_BYTES = 64_000
STDOUT_BYTES = 32 * 2**20  # a host's whole account of a run
CANNOT_START = 127
NO_LIMITS = Limits()
_POLL_SECONDS = 0.1


class StopWhen(threading.Event):
    """Sets itself when it is polled and its condition holds. A costly condition is tried only every `seconds`."""

    def __init__(self, condition: Callable[[], bool], seconds: float = 0.0) -> None:
        super().__init__()
        self._condition, self._seconds, self._next_try = condition, seconds, 0.0

    def is_set(self) -> bool:
        if not super().is_set() and time.monotonic() >= self._next_try:
            if self._condition():
                self.set()
            self._next_try = time.monotonic() + self._seconds
        return super().is_set()


@dataclass(frozen=True)
class Ran:
    exit_code: int
    output: str  # both streams, or only stderr where `stdout` is kept apart
    timed_out: bool = False
    stopped: bool = False
    seconds: float = 0.0
    stdout: str = ""
    exceeded: Limit | None = None
    failed_connections: int | None = None  # known only where the sandbox has a network of its own


def run_capped(
    argv: Sequence[str],
    cwd: str | os.PathLike[str],
    *,
    timeout: float,
    stop: threading.Event | None = None,
    limits: Limits = NO_LIMITS,
    stdin: str = "",
    env: Mapping[str, str] | None = None,
    stdout_apart: bool = False,
    has_pid_namespace: bool = False,
) -> Ran:
    """Run a command, with no sandbox but what `argv` names. Nothing that it starts outlives it.

    The reaper sees to that, unless the command makes a PID namespace, as bubblewrap does.
    """
    if not has_pid_namespace:
        argv = [sys.executable, "-P", "-m", "seasoned.checks.sandbox.reaper", str(os.getpid()), *argv]
    began, meter = time.monotonic(), Meter(limits, cwd)
    with tempfile.TemporaryFile() as given:
        given.write(stdin.encode(errors="replace"))
        given.seek(0)
        errors = subprocess.PIPE if stdout_apart else subprocess.STDOUT
        try:
            process = subprocess.Popen(
                argv, cwd=cwd, env=env, stdin=given, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
            )
        except (OSError, ValueError) as error:
            return Ran(CANNOT_START, f"Cannot start the command: {error}")
    first = _StreamReader(process.stdout, STDOUT_BYTES if stdout_apart else OUTPUT_BYTES)
    second = _StreamReader(process.stderr, OUTPUT_BYTES)
    try:
        cap = _wait(process, began + timeout, stop, meter)
    finally:
        _end(process)
    output, stdout = (second.text(), first.text()) if stdout_apart else (first.text(), "")
    exceeded = None if cap == "time" or cap == "stop" else cap
    if exceeded:
        output += f"\n[ended for {limits.describe(exceeded)}]"
    status = process.returncode if process.returncode >= 0 else 128 - process.returncode
    return Ran(status, output, cap == "time", cap == "stop", time.monotonic() - began, stdout, exceeded)


def _wait(
    process: subprocess.Popen[bytes], deadline: float, stop: threading.Event | None, meter: Meter
) -> Limit | Literal["time", "stop"] | None:
    """Wait for the command's end, or name the cap that it reached."""
    waiter = threading.Thread(target=process.wait, daemon=True)
    waiter.start()
    while True:
        waiter.join(_POLL_SECONDS)
        if not waiter.is_alive():
            return "disk" if meter.exceeded([]) == "disk" else None
        if stop and stop.is_set():
            return "stop"
        if time.monotonic() > deadline:
            return "time"
        if limit := meter.exceeded(descendants(process.pid)):
            return limit


def kill_all(processes: list[psutil.Process]) -> None:
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


def _end(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is not None:
        return
    kill_all(descendants(process.pid))
    process.terminate()
    try:
        process.wait(5)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class _StreamReader(threading.Thread):
    """Drains a stream, keeping its head and its tail."""

    def __init__(self, stream: IO[bytes] | None, limit: int) -> None:
        super().__init__(daemon=True)
        self._stream, self._half = stream, limit // 2
        self._kept, self._dropped = bytearray(), 0
        self.start()

    def run(self) -> None:
        if not self._stream:
            return
        with self._stream:
            while chunk := os.read(self._stream.fileno(), 2**20):
                self._kept += chunk
                if len(self._kept) > 4 * self._half:
                    self._trim()

    def text(self) -> str:
        self.join(5)  # only a process that escaped the reaper can still hold the stream open
        self._trim()
        gap = f"\n[... {self._dropped} bytes left out ...]\n".encode() if self._dropped else b""
        return (self._kept[: self._half] + gap + self._kept[self._half :]).decode(errors="replace")

    def _trim(self) -> None:
        extra = max(len(self._kept) - 2 * self._half, 0)
        del self._kept[self._half : self._half + extra]
        self._dropped += extra
