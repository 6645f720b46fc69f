"""The socket on which the HTTP server or the dashboard listens."""

import socket

from seasoned.base.errors import SeasonedError


def listen(host: str, port: int, options: str = "--port") -> socket.socket:
    """`options` are those by which the user can choose another address."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise SeasonedError(f"Cannot listen on {host}:{port}: {error.strerror}. Choose another {options}.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a short answer waits 40 ms behind its headers
    return listener
