"""What fuzzing has found, and a short seeded run of its mutations."""

import json

import pytest

from benchmarks.fuzz import targets
from benchmarks.fuzz.json_mutator import mutate
from seasoned.base.spool import host_health, read_events, spooled_files
from tests.history.test_import import claude, codex
from tests.support.agent import Claude, steps

HALF_AN_EMOJI = "\ud83d"
CALL = {
    "hook_event_name": "PostToolUse",
    "session_id": "s",
    "cwd": "/work",
    "tool_name": "Bash",
    "tool_input": {"command": "make", "workdir": "src"},
    "tool_response": {"stdout": "ok", "exitCode": 0},
}


def lines(records):
    return "\n".join(map(json.dumps, records)).encode()


def test_half_an_emoji_in_any_field_of_a_payload_is_recorded(scope, repo):
    agent = Claude(repo, session=f"one{HALF_AN_EMOJI}")
    agent.tool("Bash", {"command": f"echo {HALF_AN_EMOJI}", "workdir": HALF_AN_EMOJI}, model=HALF_AN_EMOJI)
    assert [(step.input, step.cwd) for step in steps(scope)] == [("echo ?", "?")]


@pytest.mark.parametrize("field", ["sessionId", "cwd"])
@pytest.mark.parametrize("odd", [HALF_AN_EMOJI, "\0"], ids=["surrogate", "null"])
def test_an_odd_character_in_a_transcripts_header_does_not_stop_the_import(field, odd):
    targets.transcript(lines(record | {field: f"/gone/{odd}"} for record in claude("/gone")))


@pytest.mark.parametrize("text", [b"---~~\nname: a", b"---\ndescription: a --- b\n---\nc", b"-----"])
def test_a_description_with_three_dashes_does_not_end_the_front_matter(text):
    targets.front_matter(text)


def test_an_event_that_cannot_be_stored_does_not_block_the_spool(scope, repo, home):
    Claude(repo).shell("make")
    [event] = read_events(home)
    (home / "spool/0.json").write_text(json.dumps(event | {"id": "other", "kind": "from a newer version"}))
    assert [step.input for step in steps(scope)] == ["make"]
    assert spooled_files(home) == []
    assert "left out" in host_health()["unknown"]["last_error"]


@pytest.mark.parametrize(
    ("target", "records"),
    [(targets.hook, [CALL]), (targets.transcript, claude("/gone")), (targets.transcript, codex("/gone", "script"))],
    ids=["hook", "claude-code", "codex"],
)
def test_changed_records_are_read_or_refused(target, records):
    for seed in range(40):
        target(mutate(lines(records), 60_000, seed))
