import json
import os
import re
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seasoned.hosts.instruction_files import LONGEST_TEXT, MOST_FILES, instruction_files
from tests.support.host_model import HostModelServer, Tool
from tests.support.hosts import real_host
from tests.support.repos import commit, git, make_repo, write_files

READING_AGENTS_MD = {"claude-code", "codex", "opencode", "cursor", "copilot-cli"}


def read(root):
    return {file.name: file for file in instruction_files(str(root))}


def loaded(root, host="claude-code"):
    return {name for name, file in read(root).items() if host in file.hosts}


def notes(*names):
    return dict.fromkeys(names, "A rule.")


def claude_memory(root):
    return Path.home() / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", str(root)) / "memory"


def test_a_claude_md_hides_agents_md_until_it_imports_it(repo):
    write_files(repo, notes("AGENTS.md"))
    assert read(repo)["AGENTS.md"].hosts == READING_AGENTS_MD
    write_files(repo, {"CLAUDE.md": "See AGENTS.md, and `@AGENTS.md`."})
    assert loaded(repo) == {"CLAUDE.md"}
    write_files(repo, {"CLAUDE.md": "See @AGENTS.md."})
    assert loaded(repo) == {"CLAUDE.md", "AGENTS.md"}


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_one_file_that_all_its_hosts_load(repo, link):
    write_files(repo, notes("AGENTS.md"))
    link(repo / "AGENTS.md", repo / "CLAUDE.md")
    assert [(file.name, file.hosts) for file in read(repo).values()] == [("AGENTS.md", READING_AGENTS_MD)]


LAYOUTS = {
    "every file": {
        "work/shop/CLAUDE.md": "See @a.md, (@b.md) `@c.md`\n```\n@d.md\n```\n<!-- @e.md -->\n\n**@f.md#top** @n1.md",
        **dict.fromkeys([f"work/shop/{name}.md" for name in "abcdefg"], ""),
        **{f"work/shop/n{number}.md": f"@n{number + 1}.md" for number in range(1, 7)},
        "work/shop/AGENTS.md": "@g.md",
        "work/shop/GEMINI.md": "@n1.md @a.md. `@c.md`",
        "work/shop/.claude/rules/deep/one.md": "---\npaths: [api/**]\n---",
        ".claude/CLAUDE.md": "@~/mine.md",
        **notes("work/shop/CLAUDE.local.md", "work/shop/AGENTS.override.md", "work/shop/.claude/CLAUDE.md"),
        **notes("work/shop/api/AGENTS.md", "work/shop/api/CLAUDE.md", "work/shop/api/GEMINI.md", "work/CLAUDE.md"),
        **notes("mine.md", ".claude/rules/mine.md", ".codex/AGENTS.md", ".gemini/GEMINI.md"),
        **notes(".config/opencode/AGENTS.md"),
    },
    "mostly AGENTS.md": notes("work/AGENTS.md", "work/shop/AGENTS.md", "work/shop/api/AGENTS.md", ".claude/CLAUDE.md"),
}
LOADED = {
    ("every file", "claude-code"): """CLAUDE.md a.md f.md n1.md n2.md n3.md n4.md .claude/rules/deep/one.md
        CLAUDE.local.md .claude/CLAUDE.md api/CLAUDE.md
        ~/work/CLAUDE.md ~/.claude/CLAUDE.md ~/mine.md ~/.claude/rules/mine.md""",
    ("every file", "codex"): "AGENTS.override.md ~/.codex/AGENTS.md",
    ("every file", "gemini-cli"): "GEMINI.md n1.md n2.md n3.md n4.md n5.md api/GEMINI.md ~/.gemini/GEMINI.md",
    ("every file", "opencode"): "AGENTS.md api/AGENTS.md ~/.config/opencode/AGENTS.md",
    ("mostly AGENTS.md", "claude-code"): "AGENTS.md api/AGENTS.md ~/work/AGENTS.md ~/.claude/CLAUDE.md",
    ("mostly AGENTS.md", "opencode"): "AGENTS.md api/AGENTS.md ~/.claude/CLAUDE.md",
}


def lay_out(layout):
    root = make_repo(Path.home() / "work/shop", {"api/app.txt": "code"})
    for path, text in LAYOUTS[layout].items():
        name = path.removeprefix("work/shop/") if path.startswith("work/shop/") else f"~/{path}"
        write_files(Path.home(), {path: f"{text}\n\nThis is [[{name}]]\n"})
    return root


@pytest.mark.parametrize(("layout", "host"), LOADED)
def test_each_host_has_its_own_files(layout, host):
    assert loaded(lay_out(layout), host) == set(LOADED[layout, host].split())


@pytest.mark.parametrize(
    ("host", "tool", "key"),
    [
        ("claude-code", "Read", "file_path"),
        ("codex", "", ""),
        ("gemini-cli", "read_file", "file_path"),
        ("opencode", "read", "filePath"),
    ],
)
def test_the_real_host_shows_its_model_the_same_files(host, tool, key, monkeypatch):
    root = lay_out("every file")
    script = [Tool(tool, {key: str(root / "api/app.txt")})] if tool else []
    with HostModelServer(*script) as model:
        real_host(host, model, monkeypatch).work(root, "Look at the app")
    assert set(re.findall(r"This is \[\[(.+?)]]", model.shown)) == loaded(root, host)


@pytest.mark.parametrize(
    ("name", "front_matter", "hosts", "applies_to"),
    [
        (".claude/rules/a.md", 'paths:\n  - "*.{ts,js}"\n  - db/**', "claude-code copilot-cli", "*.{ts,js}, db/**"),
        (".claude/rules/a.md", "paths:\n  - **/*.go\n  - db/", "claude-code copilot-cli", "**/*.go, db/"),
        ("web/.claude/rules/a.md", "paths: src/**", "claude-code copilot-cli", "web/src/**"),
        (".cursor/rules/a.mdc", "globs: *.ts,*.tsx\nalwaysApply: false", "cursor", "*.ts, *.tsx"),
        (".cursor/rules/a.mdc", "globs: *.ts\nalwaysApply: true", "cursor", ""),
        (".cursor/rules/a.mdc", "description: Releases\nglobs:", "", ""),
        (".cursor/rules/a.md", "alwaysApply: true", "", ""),
        (".github/instructions/a.instructions.md", 'applyTo: "**"', "copilot-cli", ""),
        (".github/instructions/a.instructions.md", "applyTo: '**/*.go'", "copilot-cli", "**/*.go"),
    ],
)
def test_front_matter_says_where_a_rule_applies(repo, name, front_matter, hosts, applies_to):
    write_files(repo, {name: f"\ufeff---\n{front_matter}\n---\nA rule.\n".replace("\n", "\r\n")})
    file = read(repo)[name]
    assert (file.hosts, file.applies_to) == (set(hosts.split()), applies_to)
    assert file.text == f"---\n{front_matter}\n---\nA rule.\n"


def test_what_always_applies_comes_first_and_dependencies_are_passed_over(repo):
    commit(repo, {".gitignore": "*.local.md\nout/\n", "web/app.js": "", **notes("vendor/lib/AGENTS.md", "AGENTS.md")})
    write_files(repo, {"web/CLAUDE.local.md": "@style.md", **notes("web/style.md", "new/deep/AGENTS.md")})
    write_files(repo, notes("node_modules/lib/AGENTS.md", "out/AGENTS.md"))
    write_files(Path.home(), notes(".codex/AGENTS.md"))
    assert [(file.name, file.applies_to, file.personal) for file in read(repo).values()] == [
        ("AGENTS.md", "", False),
        ("~/.codex/AGENTS.md", "", True),
        ("web/CLAUDE.local.md", "web/", True),
        ("web/style.md", "web/", False),
        ("new/deep/AGENTS.md", "new/deep/", False),
    ]


def test_a_folder_without_git_is_read_too(tmp_path):
    write_files(tmp_path, notes("AGENTS.md", "web/AGENTS.md", "node_modules/lib/AGENTS.md"))
    assert list(read(tmp_path)) == ["AGENTS.md", "web/AGENTS.md"]


def test_the_hosts_variables_and_settings_are_heeded(repo, monkeypatch):
    for variable in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "XDG_CONFIG_HOME"):
        monkeypatch.setenv(variable, f"~/{variable}")
    own = notes("CLAUDE_CONFIG_DIR/CLAUDE.md", "CODEX_HOME/AGENTS.md", "XDG_CONFIG_HOME/opencode/AGENTS.md")
    write_files(Path.home(), own | {"CODEX_HOME/config.toml": 'project_doc_fallback_filenames = ["TEAM.md"]'})
    write_files(repo, {".gemini/settings.json": json.dumps({"context": {"fileName": "TEAM.md"}})})
    write_files(repo, {"opencode.json": json.dumps({"instructions": ["docs/*.md"]}), **notes("TEAM.md", "docs/a.md")})
    assert {name: set(file.hosts) for name, file in read(repo).items()} == {
        "TEAM.md": {"codex", "gemini-cli"},
        "docs/a.md": {"opencode"},
        "~/CLAUDE_CONFIG_DIR/CLAUDE.md": {"claude-code"},
        "~/CODEX_HOME/AGENTS.md": {"codex"},
        "~/XDG_CONFIG_HOME/opencode/AGENTS.md": {"opencode"},
    }


def test_the_hosts_memory_is_this_projects_also_in_a_worktree(repo):
    commit(repo, notes("CLAUDE.md"))
    git(repo, "worktree", "add", "-q", ".claude/worktrees/task")
    write_files(claude_memory(repo), {"MEMORY.md": "Index @~/diary.md", "tabs.md": "Tabs."})
    write_files(claude_memory(repo.parent), {"MEMORY.md": "Another project's."})
    write_files(Path.home(), notes("diary.md", ".codex/memories/memory_summary.md"))
    for root in (repo, repo / ".claude/worktrees/task"):
        found = [(file.text, set(file.hosts)) for file in read(root).values() if file.personal]
        assert found == [("Index @~/diary.md", {"claude-code"}), ("Tabs.", set())]
    projects = json.dumps({"projects": {str(repo): "shop"}})
    write_files(Path.home(), {".gemini/projects.json": projects, ".codex/config.toml": "features.memories = true"})
    write_files(Path.home(), notes(".gemini/tmp/shop/memory/MEMORY.md"))
    assert loaded(repo, "gemini-cli") == {"~/.gemini/tmp/shop/memory/MEMORY.md"}
    assert loaded(repo, "codex") == {"~/.codex/memories/memory_summary.md"}


def test_nothing_secret_excluded_or_outside_the_project_is_read(repo, home):
    write_files(home, {"config.toml": '[capture]\nexclude = ["private/"]'})
    write_files(
        Path.home(), {".claude/CLAUDE.md": f"@~/.aws/config @{home}/config.toml", **notes(".aws/config", "diary.md")}
    )
    write_files(repo, notes(".env", "../beside.md", "private/plan.md", "private/AGENTS.md"))
    (repo / "logo.png").write_bytes(b"\x89PNG\0\0")
    (repo / "settings.md").symlink_to(".env")
    (repo / "GEMINI.md").symlink_to(Path.home() / "diary.md")
    (repo / ".cursor").mkdir()
    (repo / ".cursor/rules").symlink_to(Path.home())
    names = [".env", "settings.md", "logo.png", ".git/config", "../beside.md", "~/diary.md", "private/plan.md"]
    names.append(str(Path.home() / "diary.md"))
    write_files(repo, {"CLAUDE.md": " ".join(f"@{name}" for name in names)})
    write_files(repo, {".gemini/settings.json": json.dumps({"context": {"fileName": [*names, "../diary.md"]}})})
    write_files(repo, {"opencode.json": json.dumps({"instructions": names})})
    assert set(read(repo)) == {"CLAUDE.md", "~/.claude/CLAUDE.md"}
    write_files(home, {"config.toml": f"[capture]\nexclude = [{json.dumps(str(repo))}]"})
    assert read(repo) == {}


def test_a_projects_file_stays_confined_when_the_user_imports_it(repo):
    write_files(
        Path.home(), {".claude/CLAUDE.md": "@" + str(repo / "team.md").replace(" ", "\\ "), **notes("diary.md")}
    )
    write_files(repo, {"team.md": "@~/diary.md"})
    assert set(read(repo)) == {"~/.claude/CLAUDE.md", "team.md"}


def test_the_text_has_no_secret_and_not_our_own_block(repo):
    block = "<!-- seasoned:begin -->\n- Ours, see @ours.md\n<!-- seasoned:end -->\n"
    write_files(repo, {".env": "DB_PASSWORD=plum-orchard-77", "AGENTS.md": f"Sign in with plum-orchard-77\n{block}"})
    write_files(repo, {"GEMINI.md": block, **notes("ours.md")})
    (file,) = read(repo).values()
    assert file.text.startswith("Sign in with ") and "plum" not in file.text and "Ours" not in file.text


def test_bad_files_spoil_no_other(repo):
    write_files(repo, {"CLAUDE.md": f"@CLAUDE.md @loop.md @pipe.md @huge.md @long.md @{'x' * 300} @latin.md @~"})
    write_files(repo, {"huge.md": "word " * 200_000, "long.md": "word " * 50_000, "opencode.json": "{"})
    write_files(repo, notes(".claude/rules/two\nlines.md", "agents.md"))
    (repo / "latin.md").write_bytes("Café".encode("latin-1"))
    (repo / "loop.md").symlink_to("loop.md")
    (repo / "GEMINI.md").symlink_to("GEMINI.md")
    (repo / ".claude/rules/again").symlink_to(".")
    os.mkfifo(repo / "pipe.md")
    os.mkfifo(repo / "opencode.jsonc")
    files = read(repo)
    assert set(files) == {"CLAUDE.md", "long.md", "latin.md", ".claude/rules/two lines.md", "agents.md"}
    assert len(files["long.md"].text) <= LONGEST_TEXT
    assert ("codex" in files["agents.md"].hosts) == (repo / "AGENTS.md").exists()  # as on a Mac


def test_the_number_of_files_is_bounded(repo):
    write_files(repo, notes("AGENTS.md", *(f"part{number}/AGENTS.md" for number in range(MOST_FILES + 5))))
    names = list(read(repo))
    assert (len(names), names[0]) == (MOST_FILES, "AGENTS.md")


def test_a_clean_file_changed_when_it_was_last_committed(repo, monkeypatch):
    def commit_at(moment, files):
        monkeypatch.setenv("GIT_COMMITTER_DATE", f"{moment} +0000")
        commit(repo, files)

    commit_at(1_700_000_000, notes("CLAUDE.md", "GEMINI.md", "文 档/AGENTS.md") | {"AGENTS.md": "a\n\n\n\nb\n"})
    git(repo, "checkout", "-q", "-b", "side")
    commit_at(1_700_000_100, {"CLAUDE.md": "Newer.", "AGENTS.md": "A\n\n\n\nb\n"})
    git(repo, "checkout", "-q", "main")
    commit_at(1_700_000_200, {"AGENTS.md": "a\n\n\n\nB\n"})
    monkeypatch.setenv("GIT_COMMITTER_DATE", "1700000300 +0000")
    git(repo, "merge", "-q", "--no-edit", "side")
    write_files(repo, {"GEMINI.md": "Edited.", "CLAUDE.local.md": "Mine."})
    assert {name: file.changed for name, file in read(repo).items()} == {
        "文 档/AGENTS.md": 1_700_000_000,
        "CLAUDE.md": 1_700_000_100,
        "AGENTS.md": 1_700_000_300,
        **{name: (repo / name).stat().st_mtime for name in ("GEMINI.md", "CLAUDE.local.md")},
    }


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=40)
@given(st.lists(st.sampled_from(["@", "../", "~/", "/", ".env", "out.md", "up/", "`", "\n", " ", "\\ ", "#", "."])))
def test_no_import_leaves_the_project(tmp_path, parts):
    write_files(tmp_path, {"project/CLAUDE.md": "@" + "".join(parts), **notes("out.md", "project/.env")})
    write_files(Path.home(), notes("out.md"))
    if not (tmp_path / "project/up").exists():
        (tmp_path / "project/up").symlink_to("..")
    assert list(read(tmp_path / "project")) == ["CLAUDE.md"]
