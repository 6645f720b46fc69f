import json
import time
from datetime import UTC, datetime

import pytest

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import safe_clip
from seasoned.checks.sandbox.snapshots import Snapshots
from seasoned.gate.cases.from_episode import verify_episode
from seasoned.gate.cases.recover import find_landing
from seasoned.history.imported_episodes import import_transcripts
from seasoned.memory.store.records import Step
from tests.support.repos import commit, git
from tests.support.work import FIX, TEST, cases_of, replay

BEFORE = "def area(w, h):\n    check(w)\n    check(h)\n    return w + h\n"
AFTER = BEFORE.replace("w + h", "w * h")
REPLACED = "-def area(w, h):\n-    check(w)\n-    check(h)\n-    return w + h\n" + "+" + AFTER.replace("\n", "\n+")
PATCH = "*** Begin Patch\n*** Update File: /old/place/area.py\n@@\n     check(h)\n-    return w + h\n+    return w * h"
LONG = AFTER + "".join(f"SIZE_{number} = {number}\n" for number in range(400))


def edit(output):
    return [Step(kind="edit", input="area.py", output=safe_clip(output, 2000), time=time.time() - 60)]


@pytest.mark.parametrize(
    ("output", "after"),
    [(REPLACED, AFTER), (PATCH, AFTER.replace("w * h", "w*h")), ("+" + LONG.replace("\n", "\n+"), LONG)],
    ids=["replaced", "patched and formatted", "too long to store"],
)
def test_the_work_is_found_on_any_branch(scope, repo, output, after):
    commit(repo, {"area.py": BEFORE})
    git(repo, "commit", "--amend", "--no-edit", "--date=1 hour ago")
    start = git(repo, "rev-parse", "HEAD").strip()
    git(repo, "switch", "-c", "topic")
    end = commit(repo, {"area.py": after})
    git(repo, "switch", "main")
    commit(repo, {"area.py": f"{BEFORE}# Other work\n"})
    assert find_landing(scope.project, edit(output)) == (start, end, True)


def test_a_start_that_the_edits_do_not_fit_is_refused(scope, repo):
    commit(repo, {"area.py": BEFORE.replace("check", "verify")})
    commit(repo, {"area.py": AFTER})
    assert find_landing(scope.project, edit(PATCH)) is None


def test_a_commit_with_other_work_in_the_same_file_is_not_the_episodes_alone(scope, repo):
    commit(repo, {"area.py": BEFORE})
    commit(repo, {"area.py": LONG})
    assert not find_landing(scope.project, edit(PATCH)).is_alone


def imported(scope, repo, folder, check):
    def row(kind, content):
        when = datetime.fromtimestamp(time.time() - 60, UTC).isoformat()
        return {"type": kind, "sessionId": "one", "cwd": str(repo), "timestamp": when, "message": {"content": content}}

    change = {"file_path": str(repo / "calc.py"), "old_string": "    return a - b", "new_string": "    return a + b"}
    rows = [row("user", "Fix add")]
    for name, given in (("Edit", change), ("Bash", {"command": check})):
        rows.append(row("assistant", [{"type": "tool_use", "id": name, "name": name, "input": given}]))
        rows.append(row("user", [{"type": "tool_result", "tool_use_id": name, "content": "ok"}]))
    (folder / "one.jsonl").write_text("\n".join(map(json.dumps, rows)))
    import_transcripts(scope, folder / "one.jsonl", lambda *_: None)
    [episode] = scope.store.episodes.find("1")
    verify_episode(scope, episode, None)
    return scope.store.episodes.get(episode.id)


def test_an_imported_conversation_becomes_a_case_of_its_own_work(scope, repo, tmp_path, sandbox):
    commit(repo, FIX | {"NOTES.md": "By someone else"})
    episode = imported(scope, repo, tmp_path, TEST)
    [case] = cases_of(scope)
    assert (case.task, case.episode, episode.verdict, episode.loss) == ("Fix add", episode.id, "passed", "")
    assert Snapshots(scope.project).changed(case.start, case.end) == ["calc.py"]
    assert [replay(scope, case, line) for line in ("true", "sed -i s/-/+/ calc.py")] == [False, True]


def test_a_check_that_fails_today_does_not_condemn_old_work(scope, repo, tmp_path, sandbox):
    commit(repo, {"test_old.py": "assert False"})
    commit(repo, FIX)
    episode = imported(scope, repo, tmp_path, "python test_old.py")
    assert (cases_of(scope), episode.verdict, episode.checks, episode.loss) == ([], "unknown", [], "fails-at-end")


def test_imported_work_gets_only_so_much_time_a_day(scope, repo, tmp_path, monkeypatch):
    monkeypatch.setattr("seasoned.gate.cases.recover.DAILY_MINUTES", 0)
    commit(repo, FIX)
    with pytest.raises(SeasonedError, match="goes on tomorrow"):
        imported(scope, repo, tmp_path, TEST)
