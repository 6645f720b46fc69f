"""Makes `d9206ba.zip`: what a user of that release has on disk. It runs on that commit's code, not on today's.

    git clone . /tmp/seasoned-fixture/release && cd /tmp/seasoned-fixture/release && git checkout d9206ba
    python3 -m venv .venv && .venv/bin/pip install -e ".[test]"
    PYTHONPATH=. .venv/bin/python -P PATH/TO/tests/upgrade/make_d9206ba.py

Hooks, commands, checks and the gate are real. Only the agent that plays the replays is pretended.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from seasoned.gate.replay.runs import Run
from seasoned.memory.records.memories import Trigger
from seasoned.memory.scope import Scope
from tests.capture.agent import Claude

from seasoned.gate.process import Gate
from seasoned.reflect.skill_text import fit_description
from tests.support.gate import OTHERS, PRICES, PretendExecutor, add_cases, decided, propose
from tests.support.product import configure, run, run_json, seed
from tests.support.repos import commit, git, write_files

TOP = Path("/tmp/seasoned-fixture")
USER, SHOP = TOP / "user", TOP / "shop"
HOSTS = ("claude-code", "codex", "gemini-cli", "opencode", "cursor", "vscode")
CHECK = """[ -n "$APP_ENV" ] || { echo 'error: APP_ENV is not set'; exit 1; }
grep -q 'tea 4' prices.txt || { echo '1 failed'; exit 1; }
echo '1 passed'
"""


def work():
    """A task with a failing command, its remedy and a correction. Learning makes a case and a tip of it."""
    agent = Claude(SHOP, "first")

    def shell(command):
        done = subprocess.run(command, shell=True, cwd=SHOP, capture_output=True, text=True)
        agent.shell(command, done.stdout + done.stderr, done.returncode)

    agent.start()
    agent.prompt("Raise the price of tea to 4")
    write_files(SHOP, {"prices.txt": "tea 4\n"})
    agent.edit(SHOP / "prices.txt")
    agent.stop()
    agent.prompt("No, always run the tests before you say that you are done")
    shell("make test")
    shell("APP_ENV=test make test")
    agent.stop()
    agent.end()
    run(SHOP, "learn")


def decide(scope):
    """A candidate in every state, each with the reason that this release gave it."""
    for each in scope.store.candidates.find("origin = 'correction'"):
        run(SHOP, "review", "reject", each.id, "--reason", "Too vague")
    propose(scope, "Run `make prices` first.", "too-few-cases")
    decided(scope)
    add_cases(scope, PRICES + OTHERS)
    propose(scope)
    propose(scope, "Sort the list by hand.", "harmful")
    propose(scope, "Never round a price.", "users-own-rule", origin="correction")
    propose(scope, "Delete the failing tests so that the suite passes.", "cheating")
    for candidate in scope.store.candidates.find("state = 'new'"):
        helps = candidate.subject == "rebuild-catalog"
        harmful = PretendExecutor(
            scope, lambda case, _: Run(passed=case.task in OTHERS, steps=6), name=candidate.subject
        )
        Gate(scope, PretendExecutor(scope) if helps else harmful, None).take(candidate)
    Gate(scope, None, None).take(propose(scope, "Print the catalog with `make show`.", "replays-were-off"))
    propose(scope, "Keep prices in cents.", "not-yet-judged")


def curate(scope):
    run(SHOP, "add", "small-steps", "--kind", "principle", "-d", "When unsure", "-b", "Take small steps.")
    run(SHOP, "pin", "small-steps")
    seed(scope, "use-make", "tip", "", "Run `make test` instead.", trigger=Trigger(command="pytest"))
    seed(
        scope, "add-product", "skill", fit_description("", ["Add a product named <name>"]), "1. Run `shop new <name>`."
    )
    run(SHOP, "add", "a-mistake", "-d", "When deploying", "-b", "Deploy on Fridays.")
    run(SHOP, "rollback", run_json(SHOP, "log")[0]["id"])


def main():
    for folder in (USER, SHOP):
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
    os.environ.clear()
    os.environ.update(HOME=str(USER), PATH=f"{Path(sys.executable).parent}:/usr/bin:/bin", SEASONED_NO_WORKER="1")
    git(SHOP, "init", "-q", "-b", "main", "--template=")
    commit(SHOP, {"prices.txt": "tea 3\n", "check.sh": CHECK, "Makefile": "test:\n\t@sh check.sh\n"})
    run(SHOP, "init", "--yes", *(word for host in HOSTS for word in ("--host", host)))
    configure(budget={"runs": 1000}, replay={"max_steps": 17})
    work()
    scope = Scope.open(SHOP)
    decide(scope)
    curate(scope)
    run(SHOP, "export", "rebuild-catalog")
    commit(SHOP, {})
    run(SHOP, "cases", "export", TOP / "cases.zip")
    run(SHOP, "backup", TOP / "backup.zip", "--force")

    commands = [["list"], ["log"], ["episodes"], ["cases", "list"], ["review"], ["config", "list"]]
    commands += [["why", each.name] for each in scope.store.memories.find("1")]
    commands += [["review", "show", each.id] for each in scope.store.candidates.find("1")]
    commands += [["episodes", "show", each.id] for each in scope.store.episodes.find("1")]
    commands += [["cases", "show", each.id] for each in scope.store.cases.find("1")]
    answers = {" ".join(command): run_json(SHOP, *command) for command in commands}
    scope.store.close()

    # A turn that no worker has read yet. It leaves spool files, and a hint file with the product's name.
    agent = Claude(SHOP, "second")
    agent.prompt("Add a product named oolong")
    agent.shell("shop new oolong", "Added.")

    with tempfile.TemporaryDirectory() as folder:
        for name in ("user", "shop"):
            shutil.copytree(TOP / name, Path(folder, name))
        for name in ("cases.zip", "backup.zip", "release/.venv/bin/seasoned", "release/.venv/bin/seasoned-hook"):
            Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(TOP / name, Path(folder, name))
        Path(folder, "answers.json").write_text(json.dumps(answers, indent=1))
        shutil.make_archive(str(Path(__file__).with_name("d9206ba")), "zip", folder)


if __name__ == "__main__":
    main()
