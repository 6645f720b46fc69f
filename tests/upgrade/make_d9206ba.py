"""Makes `d9206ba.zip`: what a user of that release has on disk. `making.py` says how to run it.

Hooks, commands, checks and the gate are real. Only the agent that plays the replays is pretended.
"""

from making import SHOP, TOP, answers_to, open_shop, pack, shell
from seasoned.gate.replay.runs import Run
from seasoned.memory.records.memories import Trigger
from seasoned.memory.scope import Scope
from tests.capture.agent import Claude

from seasoned.gate.process import Gate
from seasoned.reflect.skill_text import fit_description
from tests.support.gate import OTHERS, PRICES, PretendExecutor, add_cases, decided, propose
from tests.support.product import configure, run, run_json, seed
from tests.support.repos import commit, write_files

HOSTS = ("claude-code", "codex", "gemini-cli", "opencode", "cursor", "vscode")
CHECK = """[ -n "$APP_ENV" ] || { echo 'error: APP_ENV is not set'; exit 1; }
grep -q 'tea 4' prices.txt || { echo '1 failed'; exit 1; }
echo '1 passed'
"""


def work():
    """A task with a failing command, its remedy and a correction. Learning makes a case and a tip of it."""
    agent = Claude(SHOP, "first")
    agent.start()
    agent.prompt("Raise the price of tea to 4")
    write_files(SHOP, {"prices.txt": "tea 4\n"})
    agent.edit(SHOP / "prices.txt")
    agent.stop()
    agent.prompt("No, always run the tests before you say that you are done")
    shell(agent, "make test")
    shell(agent, "APP_ENV=test make test")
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
    open_shop({"prices.txt": "tea 3\n", "check.sh": CHECK, "Makefile": "test:\n\t@sh check.sh\n"})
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
    answers = answers_to(commands)
    scope.store.close()

    # A turn that no worker has read yet. It leaves spool files, and a hint file with the product's name.
    agent = Claude(SHOP, "second")
    agent.prompt("Add a product named oolong")
    agent.shell("shop new oolong", "Added.")

    pack("d9206ba", answers)


if __name__ == "__main__":
    main()
