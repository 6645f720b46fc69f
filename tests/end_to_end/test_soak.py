import subprocess
import sys
from pathlib import Path


def test_kills_and_a_full_disk_lose_nothing_and_leave_no_process(namespaces):
    command = [sys.executable, "-m", "benchmarks.soak", "--servers=2", "--kills=3", "--give-up-seconds=200"]
    done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "full disks" in done.stdout and "servers killed" in done.stdout
