import ntpath
import posixpath
from types import SimpleNamespace

import pytest

from seasoned.hook import payloads


@pytest.mark.parametrize(
    ("system", "root", "folder"),
    [
        ("nt", "/c:/Users/me/my app", r"c:\Users\me\my app"),
        ("nt", "/D:/", "D:\\"),
        ("nt", r"C:\work", r"C:\work"),
        ("nt", "//server/share/app", r"\\server\share\app"),
        ("posix", "/c:/work", "/c:/work"),
    ],
)
def test_cursors_roots_are_read_as_the_systems_own_paths(monkeypatch, system, root, folder):
    paths = ntpath if system == "nt" else posixpath
    monkeypatch.setattr(payloads, "os", SimpleNamespace(name=system, path=paths, environ={}))
    payload = {"hook_event_name": "sessionStart", "conversation_id": "one", "workspace_roots": [root]}
    event = payloads.read_payload("cursor", payload)
    assert (event["roots"], event["folder"], event["opened"]) == ([folder], folder, folder)
