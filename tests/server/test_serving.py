import json
import subprocess
import sys
import time

import anyio
import pytest
from mcp.extensions.skills.client import SkillsClient

from seasoned.memory.store.trigger import Trigger
from tests.support.product import connect, seed
from tests.support.repos import write_files
from tests.support.serving import call, in_process, listed, refusal

pytestmark = pytest.mark.anyio

SKILL = "---\nname: deploy\ndescription: Use when: shipping to 生产环境\n---\nBODY. See notes/steps.md."


@pytest.fixture
def library(repo):
    write_files(repo / ".agents/skills/deploy", {"SKILL.md": SKILL, "notes/steps.md": "BUNDLED"})


@pytest.mark.parametrize("options", [{}, {"mode": "legacy"}])
async def test_a_skill_is_disclosed_step_by_step_in_both_protocol_eras(repo, library, options):
    async with connect(repo, **options) as client:
        listing = await call(client, "list_skills", query="shipping")
        assert listing.startswith("- deploy [untested]: Use when: shipping to 生产环境\n")
        assert "BODY" not in listing
        skill = await call(client, "load_skill", name="deploy")
        assert "BODY" in skill
        assert "BUNDLED" not in skill
        assert await call(client, "load_skill", name="deploy", file="notes/steps.md") == "BUNDLED"


async def test_started_in_a_subfolder_the_server_has_the_skills_from_there_to_the_top(repo, library, put):
    put("invoices", into=repo / "apps/billing/.claude/skills")
    put("deploy", body="OF THE APPS", into=repo / "apps/.agents/skills")
    put("catalogue", into=repo / "apps/shop/.agents/skills")
    async with connect(repo / "apps/billing") as billing, in_process(repo) as top:
        assert (await listed(billing), await listed(billing, query="invoices")) == (
            ["invoices", "deploy"],
            ["invoices"],
        )
        assert "OF THE APPS" in await call(billing, "load_skill", name="deploy")
        assert await listed(top) == ["deploy"]
        assert "BODY" in await call(top, "load_skill", name="deploy")


async def test_the_tools_are_annotated_short_and_introduced_up_front(repo):
    async with in_process(repo) as client:
        offered = await client.list_tools()
        assert all(tool.annotations for tool in offered.tools)
        size = len(json.dumps(offered.model_dump(mode="json", by_alias=True, exclude_none=True)))
        assert size < 5500
        for tool in ("list_skills", "load_skill", "verify_subtask", "report_outcome"):
            assert tool in client.instructions[:250]


def test_the_server_never_imports_litellm():
    code = "import sys, seasoned.cli.run, seasoned.server.stdio, seasoned.checks.verify; exit('litellm' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


async def test_a_running_server_sees_edits_and_releases(scope, repo, library):
    async with in_process(repo) as client:
        assert await listed(client) == ["deploy"]
        seed(scope, "learned", description="Just released")
        assert await listed(client) == ["learned", "deploy"]
        write_files(repo / ".agents/skills/deploy", {"SKILL.md": SKILL.replace("shipping", "launching")})
        deadline = time.monotonic() + 30
        while "launching" not in await call(client, "list_skills"):
            assert time.monotonic() < deadline
            await anyio.sleep(0.05)


async def test_any_query_gets_an_answer(repo, library):
    async with in_process(repo) as client:
        for query in ("what's up?", "c++", "a-b", '"', "NEAR(a b) OR *", "\0"):
            await call(client, "list_skills", query=query)
        assert await listed(client, query="请把这个服务部署到生产环境上") == ["deploy"]


async def test_oversized_input_and_path_escapes_are_refused_with_the_cause(repo, library):
    (repo / ".agents/skills/deploy/link").symlink_to(repo / "calc.py")
    async with in_process(repo) as client:
        for tool, arguments in [
            ("list_skills", {"query": "x" * 10_000_000}),
            ("report_outcome", {"task": "t", "outcome": "success", "summary": "x" * 10_000_000}),
        ]:
            message = await refusal(client, tool, **arguments)
            assert "limit is 100,000" in message
            assert len(message) < 200
        for file in ("../../../calc.py", str(repo / "calc.py"), "link"):
            assert "outside" in await refusal(client, "load_skill", name="deploy", file=file)
        assert "not a folder" in await refusal(client, "list_skills", project="nowhere")


async def test_a_call_can_name_its_project(repo, library, tmp_path):
    async with in_process(tmp_path) as client:
        assert await listed(client) == []
        assert await listed(client, project=str(repo / ".agents")) == ["deploy"]


async def test_a_client_with_no_hooks_gets_a_principle_and_a_tip_once(scope, repo):
    seed(scope, "small-steps", "principle", "When stuck", "Take smaller steps.")
    seed(scope, "test-env", "tip", body="Set APP_ENV=test.", triggers=[Trigger(at="after", command="make test")])
    report = {"task": "t", "outcome": "failure", "steps": [{"tool": "Bash", "input": "make test", "exit_code": 2}]}
    async with in_process(repo) as client:
        first = await call(client, "list_skills")
        assert "Take smaller steps." in first
        assert "\n- " not in first
        assert "Take smaller steps." not in await call(client, "list_skills")
        assert "APP_ENV=test" in (await call(client, "report_outcome", **report))["tips"]
        assert "tips" not in await call(client, "report_outcome", **report)
    assert scope.store.episodes.find("1")[0].shown == ["small-steps", "test-env"]


async def test_the_skills_extension_serves_odd_and_learned_skills_strictly(scope, repo, library):
    write_files(repo / ".agents/skills/Odd Name", {"SKILL.md": "# No front matter\nText."})
    seed(scope, "learned", description="Just released")
    async with in_process(repo) as client:
        skills = (await SkillsClient(client).list_skills()).skills
        assert {skill.name for skill in skills} == {"deploy", "learned", "odd-name"}
        [bundled] = (await client.read_resource("skill://deploy/notes/steps.md")).contents
        assert bundled.text == "BUNDLED"
