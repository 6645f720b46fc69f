"""What `seasoned export --agents-md` writes, and what it leaves alone."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seasoned.memory.agents_md import BEGIN, END, item_for, with_items, without_block
from seasoned.memory.recall.lesson_text import ANY_WORK
from tests.support.product import seed
from tests.support.repos import write_files

BLOCK = f"{BEGIN}\n## Lessons learned\n\n- Use pnpm.\n{END}\n".encode()


@pytest.fixture
def file(scope, repo):
    seed(scope, "pnpm", "principle", ANY_WORK, "Use pnpm.")
    return repo / "AGENTS.md"


def export(cli):
    return [each["action"] for each in cli("export", "--agents-md", "--json").json]


@pytest.mark.parametrize(
    ("before", "added"),
    [
        (None, BLOCK),
        (b"\xef\xbb\xbf", BLOCK),
        (b"No final newline", b"\n\n" + BLOCK),
        (b"\xef\xbb\xbf# Caf\xe9\r\n", (b"\n" + BLOCK).replace(b"\n", b"\r\n")),
        (f"See `{BEGIN}`:\n```\n{BEGIN}\n{END}\n```\n".encode(), b"\n" + BLOCK),
        (b"- ```sh\n  make\n  ```\n````\n```\n ````\n", b"\n" + BLOCK),
    ],
)
def test_the_block_is_added_once_and_no_other_byte_changes(cli, file, before, added):
    if before is not None:
        file.write_bytes(before)
    assert export(cli) + export(cli) == ["written", "unchanged"]
    assert file.read_bytes() == (before or b"") + added


def test_the_block_follows_what_is_approved_and_stays_where_it_was_put(cli, scope, repo, file):
    file.write_bytes(b"Above\r\n" + BLOCK + b"Below \xff")
    file.chmod(0o640)
    export(cli)
    cli("retire", "pnpm")
    seed(scope, "release", description="To release", body=f"1. Run `{repo}/tag`.\n\n2. See {Path.home()}/notes.")
    seed(scope, "nobody-read-it", "tip", "A note", triggers=[{"at": "after", "command": "make"}], evidence="executed")
    seed(scope, "leaky", "principle", ANY_WORK)
    # As if stored before its shape was known to be a secret's.
    scope.store.execute("UPDATE memories SET body = ? WHERE name = 'leaky'", "Use ghp_" + "a1B2" * 9)
    assert export(cli) == ["written", "skipped"]
    steps = b"- To release:\r\n  1. Run `./tag`.\r\n\r\n  2. See ~/notes.\r\n"
    assert file.read_bytes() == b"Above\r\n" + BLOCK.replace(b"- Use pnpm.\n", steps) + b"Below \xff"
    assert file.stat().st_mode & 0o777 == 0o640


def test_a_teammates_export_keeps_our_lessons(cli, file, become_teammate):
    export(cli)
    theirs = become_teammate()
    seed(theirs, "sign", "principle", ANY_WORK, "Sign commits.")
    assert "1 from someone else" in cli("export", "--agents-md").out
    assert "- Use pnpm.\n- Sign commits.\n" in Path("AGENTS.md").read_text()
    cli("retire", "sign")
    export(cli)
    assert Path("AGENTS.md").read_bytes() == BLOCK


@pytest.mark.parametrize("link", [os.symlink, os.link, None])
def test_a_link_stays_one_and_claude_code_is_not_forgotten(cli, repo, file, link):
    (claude := repo / "CLAUDE.md").write_bytes(b"Ours\n")
    if link:
        link(claude, file)
    assert ("@AGENTS.md" in cli("export", "--agents-md").out) == (not link)
    assert claude.read_bytes() == (b"Ours\n\n" + BLOCK if link else b"Ours\n")


def test_a_file_in_another_letter_case_gets_no_twin(cli, repo, file):
    (repo / "Agents.md").write_bytes(b"")
    export(cli)
    assert [each.read_bytes() for each in repo.iterdir() if each.name.lower() == "agents.md"] == [BLOCK]


@pytest.mark.parametrize("target", ["../elsewhere.md", ".git/description"])
def test_a_link_out_of_the_projects_files_is_not_followed(cli, repo, file, target):
    (repo / target).write_text("Private\n")
    file.symlink_to(target)
    assert "leads out" in cli("export", "--agents-md", status=1).err
    assert (repo / target).read_text() == "Private\n"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (BLOCK * 2, "begin marker in line 6 is one too many"),
        (f"{BEGIN}\nMine\n".encode(), "no end marker"),
        (f"{END}\n{BEGIN}\n".encode(), "no begin marker"),
        (BLOCK.replace(b"end -->", b"end"), "line 5 is damaged"),
        (BLOCK.replace(b"- Use", b"<<<<<<< HEAD\n- Use"), "merge conflict"),
        (b"Run:\n```sh\nmake\n", "fence in line 2 is never closed"),
        (b"  ~~~~\r\n~~~\r\n\r\n" + BLOCK, "fence in line 1 is never closed"),
        ("# Notes".encode("utf-16"), "UTF-16"),
    ],
)
def test_a_file_that_cannot_be_changed_safely_is_refused(cli, file, content, cause):
    file.write_bytes(content)
    assert cause in cli("export", "--agents-md", status=1).err
    assert file.read_bytes() == content


@pytest.mark.parametrize("room", [500, 1020])
@pytest.mark.parametrize("is_linked", [False, True])
def test_a_write_that_fails_leaves_the_users_text_whole(file, repo, room, is_linked):
    file.write_text(ours := "Our rule.\n" * 100)
    if is_linked:
        os.link(file, repo / "CLAUDE.md")
    before = sorted(repo.iterdir())
    limit = f"resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"
    code = f"import resource; from seasoned.base.rewriting import *; {limit}; overwrite(Path('AGENTS.md'), b'x' * 2000)"
    failed = subprocess.run([sys.executable, "-B", "-c", code], cwd=repo, capture_output=True, text=True)
    assert "File too large" in failed.stderr and (file.read_text(), sorted(repo.iterdir())) == (ours, before)


def test_a_lesson_for_all_projects_enters_a_repository_only_by_name(cli, scope, repo, file):
    def exported():
        return "".join(each.read_text() for each in [file, *repo.glob(".*/skills/*/*")])

    cli("add", "acme", "-d", "When billing", "-b", "For client Acme, bill by the hour.")
    cli("move", "acme", "--to", "all")
    assert "seasoned export acme" in " ".join(cli("export", "--all", "--agents-md").out.split())
    assert "pnpm" in exported() and "Acme" not in exported()
    cli("export", "acme", "--agents-md")
    assert export(cli) == ["unchanged"] and "Acme" in file.read_text()


@pytest.mark.parametrize(
    ("name", "text", "is_hidden"),
    [
        ("CLAUDE.md", "See AGENTS.md", True),
        ("../CLAUDE.local.md", "Ours", True),
        (".claude/CLAUDE.md", "@../AGENTS.md", False),
    ],
)
def test_only_an_import_shows_the_lessons_to_claude_code(cli, repo, file, name, text, is_hidden):
    write_files(repo, {name: text})
    assert ("@AGENTS.md" in cli("export", "--agents-md").out) == is_hidden


def test_with_nothing_approved_no_file_is_made(cli, repo):
    assert "No lesson is approved" in cli("export", "--agents-md").out and not (repo / "AGENTS.md").exists()


AWKWARD = [BEGIN, END, "seasoned:end", "<!--", "```", "\n", "\r", "\n\n", "- ", "<<<<<<< ", " ", "a", "\x85", "é"]


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.lists(st.sampled_from(AWKWARD), max_size=6).map("".join), min_size=1, max_size=3))
def test_no_lesson_breaks_out_of_the_block(lessons):
    items = [item_for(f"{lesson}.".strip()) for lesson in lessons]
    text = with_items("Above\n", items, bool).text + "```\nBelow\n```\n"
    assert without_block(text) == "Above\n\n```\nBelow\n```\n"
    assert with_items(text, items, bool).text == text
    assert with_items(text, [], bool).text == f"Above\n\n{BEGIN}\n## Lessons learned\n\n{END}\n```\nBelow\n```\n"
