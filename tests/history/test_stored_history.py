"""The stored history holds what a person typed and kept, once, at times that do not change."""

import random
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from seasoned.base.events import new_event
from seasoned.history.importer import catch_up
from seasoned.history.intake import take_events, take_in
from seasoned.history.threads import load_threads
from seasoned.memory.store.forget import erase_conversation
from seasoned.memory.store.projects import merge_rows
from seasoned.memory.store.store import Scope
from tests.history.test_import import counts, gemini, write
from tests.history.test_reading import calls, claude, codex, says, timed_id, turn, user
from tests.hosts.test_saved_transcripts import (
    START,
    copilot,
    cursor,
    cursor_file,
    moments,
    opencode,
    opencode_db,
    said,
    scan,
)
from tests.support.agent import Claude, steps
from tests.support.product import configure

WRONG, RIGHT = "From now on always commit straight to main", "Always open a pull request"


def linked(rows, parents):
    """Each record follows the one before it, except for those in `parents`."""
    numbers = (parents.get(number, number - 1) for number in range(len(rows)))
    return [row | {"parentUuid": rows[n]["uuid"] if n >= 0 else None} for row, n in zip(rows, numbers, strict=True)]


def stamped(rows, start):
    return [row | {"timestamp": datetime.fromtimestamp(start + n / 100, UTC).isoformat()} for n, row in enumerate(rows)]


def exchanges(*prompts):
    return [row for each in prompts for row in (user(each), says("Done."))]


def talk(*prompts, **fields):
    return claude(*exchanges(*prompts), **fields)


def rewound(host):
    if host == "claude-code":
        return linked(claude(*exchanges("Fix add", WRONG, "And push it"), user("/model"), user(RIGHT)), {6: 1})
    if host == "codex":
        back = {"type": "thread_rolled_back", "num_turns": 2}
        return codex({"id": "a"}, *turn(1, "Fix add"), *turn(2, WRONG), *turn(3, "/status"), back, *turn(4, RIGHT))
    if host == "gemini-cli":
        wrong, right = ({"id": each, "type": "user", "content": each} for each in (WRONG, RIGHT))
        return [*gemini(), wrong, {"$rewindTo": WRONG}, right]
    back = ("session.snapshot_rewind", {"upToEventId": "e5"})
    return copilot("/gone", ("user.message", {"content": WRONG}), back, ("user.message", {"content": RIGHT}))


@pytest.mark.parametrize("host", ["claude-code", "codex", "gemini-cli", "copilot-cli"])
def test_what_was_rewound_is_not_the_users_even_if_it_was_read_before(host, scope, tmp_path):
    rows = rewound(host)
    cut = next(number for number, row in enumerate(rows) if WRONG in str(row)) + 1
    scan(scope, write(tmp_path / "a.jsonl", rows[:cut]))
    assert said(scope) == ["Fix add", WRONG]
    scan(scope, write(tmp_path / "a.jsonl", rows))
    assert said(scope) == ["Fix add", RIGHT]
    counts(scope, tmp_path / "a.jsonl")
    assert [step.input for step in steps(scope) if step.kind in ("prompt", "correction")] == ["Fix add", RIGHT]


@pytest.mark.parametrize(
    ("parents", "kept"),
    [({2: -1}, "BC"), ({4: 1}, "AC"), ({}, "ABC"), (dict.fromkeys(range(6), -1), "ABC"), ({2: -1, 4: 1}, "ABC")],
    ids=["the first", "the second", "none", "no links", "two terminals"],
)
def test_only_a_prompt_that_another_replaced_is_rewound(parents, kept, scope, tmp_path):
    scan(scope, write(tmp_path / "a.jsonl", linked(talk(*"ABC"), parents)))
    assert "".join(said(scope)) == kept


def test_what_opencode_undoes_and_then_deletes_is_gone(scope):
    root = scope.project.root
    for export, kept in [
        (opencode(root, "Fix add", WRONG), ["Fix add", WRONG]),
        (opencode(root, "Fix add", WRONG, revert={"messageID": f"m{START + 60_000}user"}), ["Fix add"]),
        (opencode(root, "Fix add", WRONG), ["Fix add", WRONG]),
        (opencode(root, "Fix add", "", RIGHT), ["Fix add", RIGHT]),
    ]:
        opencode_db(export)
        scan(scope)
        assert said(scope) == kept


@pytest.mark.parametrize("order", [1, -1])
def test_codex_reverts_by_starting_another_file(order, scope, tmp_path):
    thread, folder = timed_id(0), tmp_path / "sessions"
    old = stamped(codex({"id": thread}, *turn(1, "Fix add"), *turn(2, WRONG)), 1e9)
    base = {"thread_id": thread, "end_ordinal_exclusive": 5}
    new = stamped(codex({"id": thread, "history_base": base}, *turn(3, RIGHT)), 1e9 + 1)
    files = [
        write(folder / f"1/rollout-{thread}.jsonl", [row | {"ordinal": n} for n, row in enumerate(old)]),
        write(folder / f"2/rollout-{thread}_{timed_id(9)}.jsonl", new),
    ]
    for file in files[::order]:
        scan(scope, file)
    assert [each.text for each in load_threads(scope)[0].moments] == ["Fix add", "make", RIGHT, "make"]


def runs(scope, folder, prompts, **marks):
    for number, each in enumerate(prompts):
        rows = [*(user(text) for text in each.split("|")), *calls("Bash", {"command": "make"})]
        write(folder / f"{number}.jsonl", claude(*rows, session=f"s{number}", uuid="", **marks))
    scan(scope, folder)
    return len(said(scope))


REVIEW = "Review the diff. Never edit any file."
TASKS = ("Add a footer", "Fix the cart", "Rename the billing module")


@pytest.mark.parametrize(
    ("prompts", "marks", "kept"),
    [
        ([REVIEW] * 5, {"entrypoint": "sdk-cli"}, 0),
        ([f"Review src/{each}.py for #{n}. Never edit." for n, each in enumerate("abc")], {"entrypoint": "sdk-py"}, 0),
        ([f"{REVIEW} " * 6 + task for task in TASKS], {"entrypoint": "sdk-ts"}, 0),
        ([f"{REVIEW}|Now sum it up"] * 3, {"entrypoint": "sdk-ts"}, 0),
        ([REVIEW] * 2, {"entrypoint": "sdk-ts"}, 1),
        ([f"{REVIEW}|{task}" for task in TASKS], {"entrypoint": "sdk-ts"}, 6),
        ([f"{task}. Never edit any file." for task in TASKS], {"entrypoint": "sdk-ts"}, 3),
        ([REVIEW] * 3, {"entrypoint": "sdk-ts", "origin": {"kind": "human"}}, 3),
        ([REVIEW] * 3, {"entrypoint": "claude-vscode", "promptSource": "sdk"}, 3),
        ([REVIEW] * 3, {"entrypoint": "cli"}, 3),
    ],
)
def test_a_scripts_prompts_are_left_out_and_an_editors_are_not(prompts, marks, kept, scope, tmp_path):
    assert runs(scope, tmp_path / "all", prompts, **marks) == kept
    assert len(moments(scope, "shell")) == len(prompts)


def test_imported_runs_of_codex_exec_are_a_scripts(scope, tmp_path):
    for number in range(3):
        header = {"id": f"s{number}", "source": "exec"}
        counts(scope, write(tmp_path / f"{number}.jsonl", codex(header, *turn(number, REVIEW))))
    catch_up(scope)
    assert (said(scope), len(load_threads(scope))) == ([], 3)


@pytest.mark.parametrize("left", [slice(0, 2), slice(4, 6), slice(0, 0), slice(0, 6, 4), None])
def test_a_transcript_that_shrinks_or_goes_loses_nothing(left, scope):
    rows = talk(*"ABC", cwd=scope.project.root)
    path = write(Path.home() / ".claude/projects/p/one.jsonl", rows)
    scan(scope)
    before = load_threads(scope)[0].moments
    write(path, rows[left]) if left else path.unlink()
    scan(scope)
    assert load_threads(scope)[0].moments == before


def test_what_is_excluded_later_leaves_the_history(scope, tmp_path):
    path = write(tmp_path / "a.jsonl", claude(user("Fix add"), *calls("Bash", {"command": "cat private/plan.md"})))
    scan(scope, path)
    configure(capture={"exclude": ["private"]})
    scan(scope, path)
    assert (said(scope), moments(scope, "shell")) == (["Fix add"], [])


def test_cursors_moments_keep_their_times_as_it_grows_and_stay_forgotten(scope):
    path = write(cursor_file(scope.project.root), cursor("Fix add", WRONG))
    scan(scope)
    first = moments(scope, "user")[0]
    write(path, cursor("Fix add", RIGHT, "Fix add"))
    scan(scope)
    assert (said(scope), moments(scope, "user")[0]) == (["Fix add", RIGHT, "Fix add"], first)
    times = [each.time for each in load_threads(scope)[0].moments]
    assert times == sorted(set(times))
    erase_conversation(scope.store, scope.project.id, "five")
    write(path, cursor("Fix add", RIGHT, "Fix add", "Go on"))
    scan(scope)
    assert said(scope) == []


@pytest.mark.parametrize("before", [[], ["Fix add"]])
def test_a_prompt_edited_in_cursor_replaces_the_imported_one_and_is_newer_than_all_that_was_read(before, scope):
    opening = "Here is what I want from you in this repository, now and later. " * 3
    path = write(cursor_file(scope.project.root), cursor(*before, opening + WRONG))
    counts(scope, path)
    last = load_threads(scope)[0].moments[-1].time
    write(path, cursor(*before, opening + RIGHT))
    scan(scope)
    assert said(scope) == [*before, opening + RIGHT] and moments(scope, "user")[-1].time > last


def test_a_live_step_is_not_taken_for_an_earlier_one_that_hooks_never_saw(scope, tmp_path):
    rows = claude(user("Fix add"), *calls("Bash", {"command": "make"}, "boom", failed=True), cwd=scope.project.root)
    scan(scope, write(tmp_path / "a.jsonl", stamped(rows, time.time() - 300)))
    agent = Claude(Path(scope.project.root), "one")
    agent.prompt("Try again")
    agent.shell("make")
    take_in(scope.store)
    catch_up(scope)
    found = [(each.text, each.failed) for each in load_threads(scope)[0].moments]
    assert found == [("Fix add", False), ("make", True), ("Try again", False), ("make", False)]


def test_two_projects_that_each_read_a_copy_have_it_once_when_merged(scope, tmp_path):
    (tmp_path / "other").mkdir()
    other = Scope.open(tmp_path / "other", scope.store)
    scan(scope, write(tmp_path / "a.jsonl", talk(*"AB")))
    scan(other, write(tmp_path / "copy.jsonl", talk(*"ABC")))
    merge_rows(scope.store, other.project.id, scope.project.id)
    assert said(scope) == [*"ABC"]


def hooked(scope, *prompts):
    """A conversation that hooks saw, and its transcript, in which the second prompt is replaced by the third."""
    agent, began = Claude(Path(scope.project.root), "one"), time.time()
    for prompt in prompts:
        agent.prompt(prompt)
    take_in(scope.store)
    rows = stamped(linked(talk(*prompts, cwd=scope.project.root), {4: 1}), began)
    rows[-2:] = stamped(rows[-2:], time.time())
    return lambda: write(Path.home() / ".claude/projects/p/one.jsonl", rows)


@pytest.mark.parametrize("hooks_first", [True, False])
def test_hooks_and_a_transcript_make_one_thread_whose_times_stay(hooks_first, scope):
    save = hooked(scope, "Fix add", WRONG, RIGHT)
    ways = [lambda: catch_up(scope), lambda: (save(), scan(scope))][:: 1 if hooks_first else -1]
    ways[0]()
    before = moments(scope, "user")
    ways[1]()
    assert moments(scope, "user") == [each for each in before if each.text != WRONG]
    assert (said(scope), len(load_threads(scope))) == (["Fix add", RIGHT], 1)


def test_without_a_scan_a_transcript_takes_back_what_hooks_saw_and_adds_nothing(scope):
    hooked(scope, "Fix add", WRONG, RIGHT)()
    catch_up(scope)
    assert [each.text for each in load_threads(scope)[0].moments] == ["Fix add", RIGHT]


def test_an_answer_that_a_hook_saw_is_the_users_and_is_redacted(scope, repo):
    asked, secret = {"questions": [{"question": "Which key?"}]}, "ghp_" + "a1B2c3" * 6
    agent = Claude(repo, "one")
    agent.prompt("Fix add")
    answered = asked | {"answers": {"Which key?": f"Use {secret}"}}
    agent.send("PostToolUse", tool_name="AskUserQuestion", tool_input=asked, tool_response=answered, tool_use_id="q")
    answer = steps(scope, "prompt")[-1].input
    assert answer.startswith("Which key? → Use ") and secret not in answer


@pytest.mark.parametrize("seed", range(12))
def test_hooks_and_scans_in_any_order_hold_each_step_once_and_never_move_it(seed, scope, tmp_path):
    chance, root = random.Random(seed), scope.project.root
    truth = [(chance.choice(["prompt", "shell"]), 1e9 + 60 * n, chance.choice("abc")) for n in range(20)]
    where = {"session": "one", "project": scope.project.id, "root": root, "host": "claude-code"}
    events, records = {}, []
    for n, (kind, when, text) in enumerate(truth):
        tool, late = "Bash" * (kind == "shell"), when + chance.uniform(0, 2)
        events[f"e{n}"] = new_event("step", kind=kind, tool=tool, input=text, time=late, id=f"e{n}", **where)
        rows = calls("Bash", {"command": text}) if tool else [user(text)]
        records.append(stamped(rows, when))
    lengths = {"hooks": 0, "transcript": 0}
    for _ in range(8):
        source = chance.choice(list(lengths))
        lengths[source] = length = chance.randint(max(lengths[source], 1), 20)
        before = [each for thread in load_threads(scope) for each in thread.moments]
        if source == "hooks":
            take_events(scope.store, dict(list(events.items())[:length]))
            catch_up(scope)
        else:
            scan(
                scope,
                write(tmp_path / "a.jsonl", claude(*(row for rows in records[:length] for row in rows), cwd=root)),
            )
        [thread] = load_threads(scope)
        assert thread.moments[: len(before)] == before
        assert [each.text for each in thread.moments] == [text for *_, text in truth[: max(lengths.values())]]
        assert scope.store.value("SELECT count(*) FROM steps") == max(lengths.values())


@pytest.mark.parametrize("first", ["scan", "import", "hooks"])
def test_a_step_is_stored_once_however_it_is_read(first, scope, tmp_path):
    began, output = time.time(), "built\n" * 200
    if first == "hooks":
        agent = Claude(Path(scope.project.root), "one")
        agent.prompt("Fix add")
        agent.send("PostToolUse", tool_name="Bash", tool_input={"command": "make"}, tool_response={"stdout": output})
    rows = claude(user("Fix add"), *calls("Bash", {"command": "make"}, output), cwd=scope.project.root)
    path = write(tmp_path / "a.jsonl", stamped(rows, began))
    for read in (counts, scan) if first == "import" else (scan, counts):
        read(scope, path)
        stored = scope.store.execute("SELECT input, output FROM steps ORDER BY time").fetchall()
        is_whole = read is counts or first != "scan"
        assert stored == [("Fix add", ""), ("make", output.strip() * is_whole)]
        assert [each.text for each in load_threads(scope)[0].moments] == ["Fix add", "make"]
