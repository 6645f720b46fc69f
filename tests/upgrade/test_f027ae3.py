"""What a user stored with the release f027ae3 is all there, as they see it. `make_f027ae3.py` made the zip file."""

import html
import json
import re
import shutil
import sqlite3
import subprocess
from contextlib import closing

import httpx
import pytest

from tests.support.agent import Claude
from tests.support.product import connect
from tests.support.replays import need_sandbox
from tests.support.repos import write_files
from tests.upgrade.saved import assert_answer_holds, assert_holds, assert_settings_hold, move_to, relocate, unpack


@pytest.fixture
def top(tmp_path, monkeypatch):
    return unpack("f027ae3", tmp_path, monkeypatch)


@pytest.fixture
def repo(top):
    return top / "shop"


@pytest.fixture
def then(top):
    """What that release answered to each command, once all is in place."""
    relocate(top)
    return json.loads((top / "answers.json").read_text())


def names(cli):
    return {each["name"] for each in cli("list", "--json").json}


def with_intended_changes(answers):
    """That release's answers, changed wherever today's are meant to differ."""
    # What word lists found and left waiting is never probed, so that it cannot be released unattended.
    then = json.loads(answers.replace('"yours-to-keep"', '"needs-a-person"'))
    for each in [*then["review"], *(each for command, each in then.items() if command.startswith("review show"))]:
        is_offer, is_tip = each["reason_code"] == "trigger-offered", each["memory"]["kind"] == "tip"
        if is_offer:
            del each["text"]  # it now says that only a trigger is offered; `memory` holds the lesson
        if is_tip and is_offer:
            each["trigger"]["backtest"] |= {"origins": 3, "caught": 3}  # an offer now knows its lesson's errors
        elif is_tip:
            del each["trigger"]  # was null, and now has a backtest
    for working in (each["working"] for command, each in then.items() if command.startswith("show")):
        working["released"] = pytest.approx(working["released"], rel=0, abs=1)  # now the release's own time
        for side in ("before", "since"):
            del working[side]["conversations"]  # now only those that a reading has covered
    return then


@pytest.mark.parametrize("source", ["home", "backup"])
def test_every_command_answers_as_it_did(cli, top, source):
    home = top / "user/.seasoned"
    if source == "backup":
        shutil.rmtree(home)
        cli("restore", top / "backup.zip", "--yes")
    shutil.rmtree(home / "spool", ignore_errors=True)  # it was written after the answers
    relocate(top)
    then = with_intended_changes((top / "answers.json").read_text())
    assert_settings_hold(cli("config", "list", "--json").json, then.pop("config list"))
    del then["scan"]
    waiting = {each["id"]: each for each in cli("review", "--json").json}  # the best now come first
    assert_holds(waiting, {each["id"]: each for each in then["review"]}, "review")
    assert len(waiting) == len(then.pop("review"))
    for command, answer in then.items():
        assert_answer_holds(cli, command, answer)
        assert cli(*command.split()).out


def test_scanned_lessons_outlive_their_transcripts_and_a_dropped_one_stays_dropped(cli, then):
    def lessons(answer):
        return {each["id"]: (each["text"], each["state"], sorted(each["conversations"])) for each in answer}

    assert lessons(cli("scan", "--json").json) == lessons(then["scan"])
    cli("learn")
    now = cli("scan", "--json").json
    assert lessons(now) == lessons(then["scan"])
    for old in then["scan"]:
        assert json.dumps(old["quote"]) in json.dumps(next(each for each in now if each["id"] == old["id"]))
    [dropped] = [each for command, each in then.items() if "review show" in command and each["state"] == "rejected"]
    assert "We patch it" in cli("review", "show", dropped["id"]).out
    assert "vendored" not in cli("review", "--json").out


def test_a_prompt_whose_transcript_is_gone_reaches_the_reading(cli, then):
    assert "Build page 3" in cli("scan", "--prompt").out


def test_every_counted_repeat_stays_and_a_quotation_keeps_its_conversation(cli, top):
    """The saved home lacks a repeat within a conversation, and one of a lesson written by hand, so they are added."""
    with closing(sqlite3.connect(top / "user/.seasoned/seasoned.db")) as database, database:
        sql = "SELECT conversations, json_extract(times, '$[#-1]') FROM findings WHERE quote LIKE '%.po files'"
        [[conversations, last]] = database.execute(sql)
        first, second = json.loads(conversations)
        said = [["user", last, "leave the translations"], ["user", last + 5, "again"], ["user", last + 9, "British!"]]
        database.execute("UPDATE threads SET moments = ? WHERE session = ?", (json.dumps(said), second))
        repeats = json.loads(database.execute("SELECT value FROM facts WHERE key = 'repeats'").fetchone()[0])
        repeats["value"]["lessons"]["never-touch-the-po-files-d385fc"]["said"].append(last + 5)
        repeats["value"]["lessons"]["british"] = {"said": [last + 9], "failed": []}
        database.execute("UPDATE facts SET value = ? WHERE key = 'repeats'", [json.dumps(repeats)])
    relocate(top)
    for name, times in (("never-touch-the-po-files-d385fc", 3), ("british", 1)):
        assert cli("show", name, "--json").json["working"]["before"]["said"] == times
    [found] = [each for each in cli("scan", "--json").json if ".po" in each["text"]]
    assert found["conversations"] == [first, second] and [each["conversation"] for each in found["quotes"]] == [first]


def test_why_still_shows_the_probes(cli, then):
    said = cli("why", "use-pnpm").out
    assert all(text in said for text in ("probed", "Get the library", "npm install thing", "pnpm add thing"))


def test_each_trigger_before_a_call_speaks_at_its_moment_only(then, repo):
    agent = Claude(repo, "new")
    agent.prompt("Carry on")

    def write(path, content):
        return agent.before_tool("Write", {"file_path": str(repo / path), "content": content})

    for harmless in ("echo npx", "grep -r x '--include=*.go'", "rsync a b", "rsync --delete --dry-run a b", "yarn"):
        assert not agent.before(harmless), harmless
    assert not agent.before_tool("Bash", {"command": "gh pr list", "dangerouslyDisableSandbox": True})
    assert not write("app/cart.py", "TEA = 5") and not write("tool.py", "print(5)")
    assert "never npx" in agent.before("cd app && npx tsc")
    assert "Quote the glob" in agent.before("grep -r x --include=*.go")
    assert "--dry-run first" in agent.before("rsync --delete a b")
    assert "outside the sandbox" in agent.before("gh pr list")
    assert "lockfile" in write("pnpm.lock", "x")
    assert "use the logger" in write("app/cart.py", "print(5)")


def test_the_first_conversation_gets_its_lessons_before_anything_has_migrated(top, repo):
    move_to(top)
    agent = Claude(repo, "new")
    assert "British English" in agent.start()
    assert "never npx" in agent.before("npx tsc")


def test_the_briefing_the_tips_and_the_triggers_at_a_finish_reach_the_agent(then, repo):
    agent, in_app = Claude(repo, "new"), Claude(repo / "app", "other")
    briefing = agent.start()
    assert all(text in briefing for text in ("British English", "never touch the .po files", "pnpm add"))
    agent.prompt("Lower the price")
    assert "APP_ENV=test make docs" in agent.shell("make docs", "Error: no settings", 2)
    assert "Link the ticket" in agent.tool("mcp__tracker__open", {}, "Opened.")
    assert "make test" not in agent.shell("pytest", "pytest: not found", 127)
    assert "make test" not in in_app.shell("pytest", "1 failed", 1)
    assert "make test" in in_app.shell("pytest", "pytest: not found", 127)
    write_files(repo, {"app/cart.py": "TEA = 2\n"})
    agent.edit(repo / "app/cart.py")
    due = agent.stop()
    assert "make lint" in due and "CHANGELOG.md" in due


@pytest.mark.anyio
async def test_skills_are_served(then, repo):
    async with connect(repo) as client:
        assert "- no-npx [approved]" in (await client.call_tool("list_skills", {"query": "npx"})).content[0].text


def test_what_waited_can_be_kept_with_its_trigger(cli, then, repo):
    for waiting in then["review"]:
        cli("review", "approve", waiting["id"])
    assert cli("review", "--json").json == []
    agent = Claude(repo, "new")
    briefing = agent.start()
    assert "always squash before merging" in briefing and "to one topic" in briefing
    assert "Never use yarn" in agent.before("yarn add zod")  # proposed by `remember`
    assert "keeps the lockfile in step" in agent.before("npm install zod")  # offered after the probes


def test_a_release_and_a_rollback_can_be_undone(cli, then, repo):
    [added] = then["why no-npx"]["releases"]
    cli("rollback", added["id"])
    assert "no-npx" not in names(cli) and not Claude(repo, "new").before("npx tsc")
    cli("rollback", cli("log", "--json").json[0]["id"])
    assert "never npx" in Claude(repo, "newer").before("npx tsc")
    [undoing] = [each for each in then["log"] if each["undoes"]]
    cli("rollback", undoing["id"])
    assert names(cli) == {each["name"] for each in then["list"]} | {"a-mistake"}


def test_the_spool_is_read_with_its_refusal(cli, then):
    cli("learn")
    tasks = [each["task"] for each in cli("episodes", "--json").json]
    assert tasks == ["Add a product named oolong", *(each["task"] for each in then["episodes"])]
    assert cli("show", "no-npx", "--json").json["working"]["spoke"] == then["show no-npx"]["working"]["spoke"] + 1


def test_the_case_still_holds_on_its_snapshots(cli, then):
    need_sandbox()
    [case] = then["cases list"]
    cli("cases", "rerun", case["id"])
    assert [each["state"] for each in cli("cases", "list", "--json").json] == ["active"]


def test_every_page_of_the_dashboard_opens(then, repo):
    with subprocess.Popen(["seasoned", "ui", "--no-open"], cwd=repo, stdout=subprocess.PIPE, text=True) as server:
        try:
            links, shown = [httpx.URL(server.stdout.readline().strip())], ""
            with httpx.Client(timeout=60) as client:
                for link in links:
                    shown += html.unescape(page := client.get(link).raise_for_status().text)
                    found = (link.join(html.unescape(each)) for each in re.findall(r'<a [^>]*href="(/[^"#]*)', page))
                    links += [each for each in dict.fromkeys(found) if each not in links]
        finally:
            server.terminate()
    texts = [each["name"] for each in then["list"]] + [each["task"] for each in then["episodes"]]
    texts += [each["memory"]["body"] for each in then["review"]] + ["pnpm add thing"]
    assert [text for text in texts if text not in shown] == []


def test_exporting_again_takes_only_the_personal_lesson_out_of_agents_md_and_adds_leads(cli, then, repo):
    before = (repo / "AGENTS.md").read_text()
    cli("export", "--agents-md")
    personal = "- When writing: Write British English.\n"
    expected = before.replace(personal, "")
    assert expected != before and "never npx" in before
    for files, start in (("*.lock", "Leave the lockfile"), ("*.py", "Run make lint"), ("app/", "Note each change")):
        expected = expected.replace(f"- {start}", f"- For `{files}`: {start}")
    for lead, start in (
        ("Before adding `print(` to `app/`", "In app/"),
        ("When about to run `gh`, unless it runs outside the sandbox", "When working here: Run it"),
        ("When about to run `grep` with an unquoted glob in an argument like `--include=*`", "When working here: Q"),
        ("When about to run `rsync` with `--delete`, unless it has `--dry-run`", "When working here: Try it"),
    ):
        expected = expected.replace(f"- {start}", f"- {lead}: {start}")
    assert sorted((repo / "AGENTS.md").read_text().splitlines()) == sorted(expected.splitlines())


def test_a_teammate_reads_the_case_bundle_and_the_export(cli, top, then, become_teammate):
    become_teammate()
    [case] = cli("cases", "import", top / "cases.zip", "--json").json
    assert case["task"] == "Raise the price of tea to 4"
    [export] = cli("prove", "--json").json
    assert export["name"] == "use-pnpm" and export["claim"]["evidence"] == "probed"
