"""`init` and then `uninstall` give every file back as it was."""

import json
import os
import tempfile
import tomllib
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seasoned.hosts.setup import jsonc
from seasoned.hosts.setup.connection import apply, registration
from seasoned.hosts.setup.learn_command import CommandFile
from seasoned.hosts.setup.registry import HOST_NAMES, load_host
from tests.hosts.files import contents

GAPS = st.lists(
    st.sampled_from(["", " ", "\n", "\n  ", "\n\t", "\r\n   ", ' // a "note", }\n', "/* ], 注 */", "//\r\n"]),
    max_size=2,
).map("".join)
LEAVES = st.sampled_from([1.5, None, "https://example.invalid/*x*/", 'a "}" 文', [], {}, {"command": "theirs"}])
THEIR_HOOKS = st.lists(
    st.sampled_from([{"hooks": [{"command": "./notify"}]}, {"hooks": []}, {"command": "x"}]), max_size=2
)
SERVERS = st.dictionaries(st.sampled_from(["other", "文"]), LEAVES)
EVENTS = st.dictionaries(st.sampled_from(["SessionStart", "AfterTool", "Stop", "stop", "Theirs"]), THEIR_HOOKS)
SETTINGS = st.fixed_dictionaries(
    {}, optional={"theme": LEAVES, "mcpServers": SERVERS, "hooks": EVENTS, "mcp": SERVERS, "version": st.just(1)}
)
TOML_TOP = ["# top\n", "\n", 'model="x" # why\n', 'text = """\n[mcp_servers.seasoned]\n\n"""\n', "'a=b' = [\n[1],\n]\n"]
TOML_TOP += ["mcp_optional_startup_grace_ms = 5\n"]
TOML_SERVERS = ["", "mcp_servers = {}\n", "mcp_servers = { a = { command = '}' } }\n", "mcp_servers.a.command = 'a'\n"]
TOML_TABLES = [
    "[mcp_servers]\n",
    "  [mcp_servers.b]\n  command='b'\n",
    "[[list]]\n\n",
    "[mcp_servers.'c d'.env]\n# end\n",
]


@st.composite
def spelled(draw, value):
    """A value as a person might type it."""
    if not isinstance(value, dict | list):
        return json.dumps(value, ensure_ascii=False)
    labels = [f'"{key}"{draw(GAPS)}:' for key in value] if isinstance(value, dict) else [""] * len(value)
    items = value.values() if isinstance(value, dict) else value
    members = [draw(GAPS) + label + draw(spelled(item)) + draw(GAPS) for label, item in zip(labels, items, strict=True)]
    inside = ",".join(members) + ("," if members and draw(st.booleans()) else "") + draw(GAPS)
    return f"{{{inside}}}" if isinstance(value, dict) else f"[{inside}]"


@st.composite
def toml_texts(draw):
    servers = draw(st.sampled_from(TOML_SERVERS))
    tables = [table for table in TOML_TABLES if not servers or "mcp_servers" not in table]
    lines = [*draw(st.lists(st.sampled_from(TOML_TOP), unique=True)), servers]
    text = draw(st.sampled_from(["", "#:schema x\n"])) + "".join(
        lines + draw(st.lists(st.sampled_from(tables), unique=True))
    )
    return text.removesuffix(draw(st.sampled_from(["", "\n"]))).replace("\n", draw(st.sampled_from(["\n", "\r\n"])))


JSON_TEXTS = st.tuples(GAPS, SETTINGS.flatmap(spelled) | st.just(""), GAPS).map("".join)


@pytest.mark.parametrize("name", ["gemini-cli", "cursor", "opencode", "codex"])
@settings(max_examples=50)
@given(json_text=JSON_TEXTS, toml_text=toml_texts(), bom=st.sampled_from(["", "\ufeff"]))
def test_any_config_comes_back_byte_for_byte(name, json_text, toml_text, bom):
    with tempfile.TemporaryDirectory() as scratch:
        user = Path(scratch, "user")
        with mock.patch.dict(os.environ, HOME=str(user), SEASONED_HOME=f'{scratch}/a "家" \\\''):
            host = load_host(name)
            host.folder.mkdir(parents=True)
            for file in (each for each in host.files if not isinstance(each, CommandFile)):
                if text := {".json": bom + json_text, ".toml": bom + toml_text}.get(file.path.suffix):
                    file.path.write_bytes(text.encode())
            before = contents(user)

            apply(host, connecting=True)
            found = registration(host)
            assert set(found.hooks) == set(host.events)
            assert found.server_env == {"SEASONED_HOME": os.environ["SEASONED_HOME"]}
            assert apply(host, connecting=True) == []

            apply(host, connecting=False)
            assert contents(user) == before


@given(data=st.data(), value=SETTINGS)
def test_the_parser_reads_what_was_written_whatever_the_comments(data, value):
    assert jsonc.parse(data.draw(spelled(value))).value == value


@pytest.mark.parametrize("name", HOST_NAMES)
def test_files_and_folders_that_init_made_are_removed(name, home):
    host = load_host(name)
    apply(host, connecting=True)
    for path in (file.path for file in host.files if file.path.suffix in (".json", ".toml")):
        assert (tomllib if path.suffix == ".toml" else json).loads(path.read_text())
    apply(host, connecting=False)
    assert list(home.parent.iterdir()) == [home]


def test_a_folder_that_two_hosts_share_goes_with_the_last(home, monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for connecting in (True, False):
        for name in ("opencode", "vscode"):
            apply(load_host(name), connecting)
    assert list(home.parent.iterdir()) == [home]


def test_edits_made_between_init_and_uninstall_are_kept():
    host = load_host("gemini-cli")
    host.folder.mkdir()
    path = host.folder / "settings.json"
    path.write_text('{\n  "theme": "dark" // mine\n}\n')
    apply(host, connecting=True)
    text = jsonc.append(path.read_text().replace("dark", "light"), ("mcpServers",), "later", 1)
    path.write_text(jsonc.append(text, ("hooks", "AfterTool", 0, "hooks"), None, {"command": "./mine"}))

    apply(host, connecting=False)

    assert '"theme": "light", // mine\n' in path.read_text()
    assert jsonc.parse(path.read_text()).value == {
        "theme": "light",
        "mcpServers": {"later": 1},
        "hooks": {"AfterTool": [{"hooks": [{"command": "./mine"}]}]},
    }


def test_tables_and_comments_added_to_codex_after_ours_are_kept():
    host = load_host("codex")
    host.folder.mkdir()
    path = host.folder / "config.toml"
    path.write_text('model = "x"\n')
    apply(host, connecting=True)
    later = '\n# my server\n[mcp_servers.later]\ncommand = "later"\n'
    path.write_text(path.read_text() + later + '\n[mcp_servers.seasoned.tools.load_skill]\napproval_mode = "approve"\n')

    apply(host, connecting=False)

    assert path.read_text() == 'model = "x"\n' + later


def test_a_file_that_the_host_rewrote_is_still_cleaned(home):
    host, path = load_host("claude-code"), home.parent / ".claude.json"
    apply(host, connecting=True)
    path.write_text(json.dumps({"first": 1, **json.loads(path.read_text()), "last": 2}))
    apply(host, connecting=False)
    assert path.read_text() == '{"first": 1, "last": 2}'


def test_a_linked_config_stays_a_link_and_keeps_its_mode(tmp_path):
    host, dotfile = load_host("gemini-cli"), tmp_path / "dotfile.json"
    dotfile.write_text("{ }")
    dotfile.chmod(0o640)
    host.folder.mkdir()
    (host.folder / "settings.json").symlink_to(dotfile)
    for connecting in (True, False):
        apply(host, connecting)
        assert (host.folder / "settings.json").is_symlink()
        assert dotfile.stat().st_mode & 0o777 == 0o640
        assert ("seasoned" in dotfile.read_text()) == connecting
    assert contents(tmp_path) == {"dotfile.json": b"{ }"}
