"""Makes `f027ae3.zip`: what a user of that release has on disk. `making.py` says how to run it.

Hooks, commands and the server are real. The history is made up, and the model is a script.
"""

import asyncio
import shutil

from making import SHOP, TOP, USER, answers_to, open_shop, pack, shell
from seasoned.store.records import Candidate, Memory
from seasoned.store.store import Scope
from tests.lessons.history import History, edits, fails, ran
from tests.probes.test_probes import LESSON, NPM, obedient

from tests.support.agent import Claude
from tests.support.episodes import reading
from tests.support.model_server import ModelServer, prompt_of, schema_of
from tests.support.product import configure, connect, run, run_json
from tests.support.repos import commit, write_files

CHECK = "grep -q 'tea 4' prices.txt || { echo '1 failed'; exit 1; }\necho '1 passed'\n"
ONE_TOPIC = "Keep each pull request to one topic."
ADDED = {
    "no-npx": ("Use pnpm dlx, never npx.", "--before", "npx"),
    "no-lock": ("Leave the lockfile to pnpm.", "--before-editing", "*.lock"),
    "no-print": ("In app/, use the logger.", "--before-editing", "app/", "--adding", "print("),
    "lint": ("Run make lint before you finish.", "--finish-with", "make lint", "--if-changed", "*.py"),
    "changelog": ("Note each change in CHANGELOG.md.", "--finish-changing", "CHANGELOG.md", "--if-changed", "app/"),
    "use-make": ("Run `make test` instead.", "--after", "pytest", "--error", "not found", "--directory", "app"),
    "link-the-ticket": ("Link the ticket.", "--tool", "mcp__tracker__open", "--when", "always"),
    "british": ("Write British English.", "--kind", "principle", "-d", "When writing"),
    "a-mistake": ("Deploy on Fridays.", "-d", "When deploying"),
}
# Conditions that only a scan or `remember` could set.
FOUND = {
    "quote-globs": ("Quote the glob.", {"command": "grep", "unquoted_glob": "--include=*"}),
    "dry-run": ("Try it with --dry-run first.", {"command": "rsync", "having": ["--delete"], "unless": ["--dry-run"]}),
    "needs-network": ("Run it outside the sandbox.", {"command": "gh", "unless_unsandboxed": True}),
}


def past():
    history = History(USER / ".claude/projects/shop", SHOP)
    for name in ("dayjs", "zod", "ky"):
        wrong = fails(f"npm install {name}", "npm error: the lockfile for packages is not npm's")
        history.add(f"Get the library {name}", ran("cat package.json"), wrong, ran(f"pnpm add {name}"))
    for number in range(5):
        history.add(f"Build page {number}", ran(f"make page N={number}"))
    history.add("go on", fails("make docs", "Error: no settings"), ran("APP_ENV=test make docs"), times=3)
    history.add("never touch the .po files", edits("app/cart.py"), times=2)
    history.add("always squash before merging", times=2)
    history.add("never edit vendored code")
    history.add("always write dates as ISO 8601")
    history.add("Add the cart", ran("git commit -am all"), "hm, that is two things in one, we don't do that", "ok")
    return history


def answer(request):
    if schema_of(request) in ("ProbeAnswer", "JudgeAnswer"):
        return obedient(request)
    if schema_of(request) == "Topics":
        return {"topics": [{"items": ["o1"], "text": ONE_TOPIC}]}
    lessons = [{"kind": "preference", "text": ONE_TOPIC, "steps": [1]}] * ("two things" in prompt_of(request))
    return reading("", *lessons)


def propose(scope, origin, **fields):
    memory = Memory(kind="principle", description="When working here", **fields)
    return scope.store.candidates.save(Candidate(project=scope.project.id, origin=origin, memory=memory)).id


def scan_and_probe(scope):
    history = past()
    found = {each["text"]: each["id"] for each in run_json(SHOP, "scan")}
    run(SHOP, "review", "approve", found["never touch the .po files"])
    run(SHOP, "review", "reject", found["never edit vendored code"], "--reason", "We patch it")
    with ModelServer() as model:
        model.use(price=[3, 15])
        model.respond = answer
        run(SHOP, "prove", propose(scope, "reflection", name="use-pnpm", body=LESSON, due=NPM))
        run(SHOP, "scan")
    run(SHOP, "config", "unset", "model.name")
    run(SHOP, "config", "unset", "model.api_base")
    shutil.rmtree(history.folder)


def add_by_hand(scope):
    for name, (body, *options) in ADDED.items():
        run(SHOP, "add", name, "-b", body, *options)
    run(SHOP, "rollback", run_json(SHOP, "log")[0]["id"])
    run(SHOP, "pin", "british")
    run(SHOP, "move", "british", "--to", "all")
    for name, (body, due) in FOUND.items():
        run(
            SHOP,
            "review",
            "approve",
            propose(scope, "history", name=name, body=body, due=[{"before": "command", **due}]),
        )


def work():
    """A task that becomes a case, and in which a trigger of each moment speaks."""
    agent = Claude(SHOP, "first")
    agent.start()
    agent.prompt("Raise the price of tea to 4")
    assert agent.before("npx tsc") and not agent.before("npx tsc")
    assert agent.before_tool("Write", {"file_path": str(SHOP / "pnpm.lock"), "content": "x"})
    assert agent.before_tool("Write", {"file_path": str(SHOP / "app/cart.py"), "content": "print(4)"})
    shell(agent, "make test")
    write_files(SHOP, {"prices.txt": "tea 4\n", "app/cart.py": "TEA = 4\n"})
    agent.edit(SHOP / "prices.txt")
    agent.edit(SHOP / "app/cart.py")
    shell(agent, "make test")
    assert "make lint" in agent.stop()
    shell(agent, "make lint")
    agent.send("Stop", stop_hook_active=True)
    agent.end()
    run(SHOP, "learn")


async def remember():
    agent = Claude(SHOP, "second")
    agent.prompt("From now on, no yarn here")
    async with connect(SHOP) as client:
        rule = {"rule": "Never use yarn.", "user_said": "no yarn here", "before": "yarn"}
        assert not (await client.call_tool("remember", rule)).is_error
    agent.end()
    run(SHOP, "learn")


def main():
    makefile = "test:\n\t@sh check.sh\nlint:\n\t@true\n"
    open_shop({"prices.txt": "tea 3\n", "check.sh": CHECK, "Makefile": makefile, "app/cart.py": "TEA = 3\n"})
    run(SHOP, "init", "--yes", "--host", "claude-code")
    configure(budget={"usd": 40}, finish={"send_back": True}, capture={"exclude": ["private/"]})
    configure(storage={"retention_days": 36500})  # so that nothing expires, however late the test runs
    scope = Scope.open(SHOP)
    scan_and_probe(scope)
    add_by_hand(scope)
    work()
    asyncio.run(remember())
    run(SHOP, "export", "use-pnpm")
    run(SHOP, "export", "--agents-md")
    commit(SHOP, {})
    run(SHOP, "cases", "export", TOP / "cases.zip")

    commands = [["scan"], ["list"], ["log"], ["episodes"], ["cases", "list"], ["review"], ["config", "list"]]
    answers = answers_to(commands)
    commands = [[verb, each["name"]] for each in answers["list"] for verb in ("show", "why")]
    commands += [["review", "show", each.id] for each in scope.store.candidates.find("1")]
    commands += [["episodes", "show", each["id"]] for each in answers["episodes"]]
    commands += [["cases", "show", each["id"]] for each in answers["cases list"]]
    answers |= answers_to(commands)
    run(SHOP, "backup", TOP / "backup.zip", "--force")
    scope.store.close()

    # A turn that no worker has read yet, with a refusal in it.
    agent = Claude(SHOP, "third")
    agent.prompt("Add a product named oolong")
    assert agent.before("npx shop new oolong")
    agent.shell("shop new oolong", "Added.")
    agent.end()

    pack("f027ae3", answers)


if __name__ == "__main__":
    main()
