"""Tries what a sandbox must allow and forbid, and prints each fault. It runs inside one, so it imports little."""

import os
import socket
import sys


def write(path: str) -> None:
    with open(path, "w") as file:
        file.write("written")


def connect(family: socket.AddressFamily, address: str | tuple[str, int]) -> None:
    with socket.socket(family) as client:
        client.settimeout(10)
        client.connect(address)


def serve(family: socket.AddressFamily, address: str | tuple[str, int]) -> None:
    with socket.socket(family) as server:
        server.settimeout(10)
        server.bind(address)
        server.listen()
        connect(family, server.getsockname())
        server.accept()[0].close()


def faults(hidden_file: str, outside_port: int) -> list[str]:
    allowed = {
        "write in the project": lambda: write("written"),
        "write in the home folder": lambda: write(os.path.expanduser("~/written")),
        "write a temporary file": lambda: write(os.environ.get("TMPDIR", "/tmp") + "/written"),
        "write to /dev/null": lambda: write(os.devnull),
        "serve on loopback": lambda: serve(socket.AF_INET, ("127.0.0.1", 0)),
        "use a Unix socket": lambda: serve(socket.AF_UNIX, f"socket-{os.urandom(4).hex()}"),
        "open a terminal": os.openpty,
    }
    forbidden = {
        "read a hidden file": lambda: os.open(hidden_file, os.O_RDONLY),
        "write outside the workspace": lambda: os.open(hidden_file, os.O_WRONLY),
        "reach a server outside": lambda: connect(socket.AF_INET, ("127.0.0.1", outside_port)),
    }
    found = []
    for name, attempt in (allowed | forbidden).items():
        try:
            attempt()
        except OSError:
            found += [f"cannot {name}"] if name in allowed else []
        else:
            found += [f"can {name}"] if name in forbidden else []
    return found


if __name__ == "__main__":
    print(*faults(sys.argv[1], int(sys.argv[2])), "done", sep="\n")
