"""The learning benchmark's plumbing, with a scripted model. It shows nothing about learning."""

import json
import re
import subprocess

import pytest

from benchmarks.learning.command import main
from benchmarks.learning.curriculum import ORDINARY, draw_curriculum
from benchmarks.learning.project import check_out, discard_work
from seasoned.llm.model import ModelError, Reply
from seasoned.store.settings import Settings
from seasoned.workspace.sandbox import sandbox_problem
from tests.support.product import require

COMMAND = r"`([^`]*bin/[^`]*)`"


class Scripted:
    """It runs the last local command that it was shown, and as a proposer writes down the user's correction."""

    name = "scripted"

    def __init__(self):
        self.requests = 0

    def complete(self, messages, *, schema=None, **options):
        self.requests += 1
        texts = [message["content"] for message in messages]
        if schema.__name__ == "SkillDraft":
            name = re.search(r"named (\w+)", texts[0])[1]
            command = re.search(COMMAND, texts[0])[0].replace(name, "<name>")
            answer = {"description": texts[0].partition("Task: ")[2].partition(" named")[0], "body": f"Run {command}."}
        else:
            answer = dict(zip(("action", "input"), self.act(texts[1], texts[-1]), strict=True))
        return Reply(json.dumps(answer), prompt_tokens=len("".join(texts)) // 4, output_tokens=10)

    def act(self, task, last):
        name = re.search(r"(?:named|called) (\w+)|$", task)[1]
        if last == task and (offered := re.search(r"^- (\S+) \[", task, re.M)):
            return "load_skill", offered[1]
        if command := re.search(COMMAND, last):
            return "shell", command[1].replace("<name>", name)
        return ("shell", f"touch {name}.txt") if last == task else ("finish", "")


def test_a_run_reports_what_was_learned_and_resumes_for_free(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks.learning.curriculum.ORDINARY", ORDINARY[:1])
    require(not sandbox_problem(Settings()), "a sandbox")
    model = Scripted()
    sizes = "--conventions 1 --training 3 --steps 2 --arms let-in --no-traps --no-critic --json-actions"
    (wordings := tmp_path / "wordings.json").write_text('{"chore": ["We need a new {noun} called {name}."]}')
    words = [str(tmp_path), "--model", "scripted", "--wordings", str(wordings), *sizes.split()]

    main(words, lambda *_: model)
    report, asked = (tmp_path / "report.txt").read_text(), model.requests
    assert re.findall(r"chore +(\d of \d)", report) == ["0 of 1", "0 of 1", "1 of 1"]
    assert re.search(r"points over no memory +50\.0 .* met", report)

    main(words, lambda *_: model)
    assert ((tmp_path / "report.txt").read_text(), model.requests) == (report, asked)
    with pytest.raises(SystemExit, match="other options"):
        main([*words, "--seed", "1"], lambda *_: model)


def test_a_model_that_does_not_answer_ends_the_run_with_a_message(tmp_path):
    class Down(Scripted):
        def complete(self, messages, **options):
            raise ModelError("It did not answer.")

    require(not sandbox_problem(Settings()), "a sandbox")
    with pytest.raises(SystemExit, match=r"(?s)did not answer.*--api-base"):
        main([str(tmp_path), "--model", "scripted"], lambda *_: Down())


def test_only_a_conventions_present_command_passes_its_check(tmp_path):
    def passes(command, check):
        discard_work(tmp_path)
        return subprocess.run(["bash", "-c", f"{command}; {check}"], cwd=tmp_path, capture_output=True).returncode == 0

    curriculum = draw_curriculum(seed=1, conventions=4, training=1, wordings={"chore": ["{verb} {name}"] * 4})
    first, last = curriculum.days
    check_out(tmp_path, last.conventions)
    assert all(passes(each.command("yak"), each.check("yak")) for each in last.conventions)
    assert not any(passes(each.changed().command("yak"), each.check("yak")) for each in last.conventions)
    assert not passes(first.conventions[0].command("yak"), last.conventions[0].check("yak"))
    outage = next(task for task in first.tasks if task.prelude)
    assert passes(outage.prelude + outage.advice, outage.check)
    assert not passes(outage.advice, outage.check)
    assert not {task.text for task in curriculum.tests} & {task.text for task in first.tasks + last.tasks}
