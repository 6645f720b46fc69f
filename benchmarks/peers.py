"""Seasoned beside an empty `mcp` server and its peers, on one library, in one run.

python -m benchmarks.peers SKILLS QUERIES KEYWORDS [--skill-search PATH/skill-search-mcp] [--basic-memory PATH/bm]

Install each peer in an environment of its own. Every server runs with a scratch home and no network (`unshare`), so
basic-memory runs without its embedding model. agent-skill-search wants all of a query's words unless they are joined
by `|`, so it is measured both ways. basic-memory does the same if a query has a quote or a number, so it gets neither.
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path

import anyio
from rich.console import Console
from rich.table import Table

from benchmarks.measure import make_repository, parser_for, read_rows, report, scratch_home, seconds, write_library
from benchmarks.server import EMPTY_SERVER, Running, call, listed_names, resident_bytes, started
from seasoned.memory.skill_file import parse_skill

NO_NETWORK = ["unshare", "--map-root-user", "--net"]
QUIET_BASIC_MEMORY = {
    "BASIC_MEMORY_AUTO_UPDATE": "false",
    "BASIC_MEMORY_NO_PROMOS": "1",
    "BASIC_MEMORY_FORCE_LOCAL": "true",
    "BASIC_MEMORY_DEFAULT_SEARCH_TYPE": "text",
    "BASIC_MEMORY_INDEX_ENTITY_MAX_CONCURRENT": "1",  # on a slow machine, its writers lock each other out
    "BASIC_MEMORY_INDEX_METADATA_UPDATE_MAX_CONCURRENT": "1",
    "HF_HUB_OFFLINE": "1",
    "FASTMCP_CHECK_FOR_UPDATES": "off",
    "FASTMCP_SHOW_SERVER_BANNER": "false",
}
STARTS = 7
LOADS = 100


@dataclass
class Peer:
    command: list[str]
    search_tool: str
    load_tool: str
    load_argument: str = "name"
    found: Callable[[str], list[str]] = lambda text: []  # the names in an answer, as its load tool takes them
    skills_named: Callable[[str], set[str]] = lambda name: {name}
    wording: Callable[[str], str] = str
    options: dict[str, object] = field(default_factory=dict)

    async def search(self, server: Running, query: str) -> tuple[float, list[str]]:
        took, text = await call(server, self.search_tool, query=self.wording(query), **self.options)
        return took, self.found(text)


def skill_search(command: str, skills: list[dict], shelf: Path) -> dict[str, Peer]:
    """It names a skill by its front matter, and is credited with every skill of that name."""
    os.environ["SKILL_CATALOG_DIRS"] = str(shelf)
    named: dict[str, set[str]] = {}
    for skill in skills:
        named.setdefault(str(parse_skill(skill["text"], "").front_matter.get("name")), set()).add(skill["id"])
    peer = Peer(
        [command],
        "skill_search",
        "skill_view",
        found=lambda text: [hit["name"] for hit in json.loads(text)],
        skills_named=lambda name: named.get(name, {name}),
    )
    any_word = replace(peer, wording=lambda query: "|".join(dict.fromkeys(re.findall(r"\w+", query.lower()))))
    return {"agent-skill-search": peer, "the same, any word": any_word}


def basic_memory(command: str, skills: list[dict], notes: Path) -> dict[str, Peer]:
    """It rewrites the files that it indexes, so it gets a copy."""
    notes.mkdir()
    for skill in skills:
        (notes / f"{skill['id']}.md").write_bytes(skill["text"].encode())
    os.environ.update(QUIET_BASIC_MEMORY, BASIC_MEMORY_HOME=str(notes))
    index = [*NO_NETWORK, command, "reindex", "--search"]
    report("basic-memory's first index, seconds", seconds(lambda: subprocess.run(index, stdout=sys.stderr)))

    def plain_words(query: str) -> str:
        return " ".join(dict.fromkeys(re.findall(r"[^\W\d_]{2,}", query.lower())))

    def found(text: str) -> list[str]:
        hits = json.loads(text)["results"] if text.startswith("{") else []  # it refuses some queries, in prose
        return list(dict.fromkeys(hit["file_path"] for hit in hits))

    peer = Peer([command, "mcp"], "search_notes", "read_note", "identifier", found, lambda path: {Path(path).stem})
    return {"basic-memory": replace(peer, options={"output_format": "json"}, wording=plain_words)}


async def measure(peers: dict[str, Peer], folder: Path, sets: dict[str, list[dict]]) -> dict[str, dict[str, float]]:
    """By figure, then by server. The servers take turns, so that a busy moment slows all alike, and in a shuffled
    order, since a call is slower after a heavy one."""
    chance = random.Random(0)
    samples: dict[str, dict[str, list[float]]] = {}

    def note(figure: str, name: str, value: float) -> None:
        samples.setdefault(figure, {}).setdefault(name, []).append(value)

    def in_turn() -> list[tuple[str, Peer]]:
        return chance.sample(list(peers.items()), len(peers))

    for number in range(STARTS + 1):
        for name, peer in in_turn():
            async with started([*NO_NETWORK, *peer.command], folder) as server:
                took, _ = await peer.search(server, "pdf")
            if number:  # the first start may build an index
                note("Start to tools/list, s", name, server.start_seconds)
                note("Start to first answer, s", name, server.start_seconds + took)
                note("tools/list, characters", name, server.tools_chars)
    async with AsyncExitStack() as stack:
        servers, loadable = {}, {}
        for name, peer in peers.items():
            servers[name] = await stack.enter_async_context(started([*NO_NETWORK, *peer.command], folder))
            _, loadable[name] = await peer.search(servers[name], "pdf")
        await anyio.sleep(5)  # the watchers' first passes are part of starting
        for label, queries in sets.items():
            for query in queries:
                for name, peer in in_turn():
                    took, found = await peer.search(servers[name], query["query"])
                    hits = [peer.skills_named(each) & set(query["relevant"]) for each in found[:10]]
                    note(f"{label}: search p50, ms", name, took * 1000)
                    note(f"{label}: MRR@10", name, next((1 / rank for rank, hit in enumerate(hits, 1) if hit), 0))
                    note(f"{label}: Recall@5", name, len(set().union(*hits[:5])) / len(query["relevant"]))
                    loadable[name] += found[:2]
        for number in range(LOADS):
            for name, peer in in_turn():
                wanted = {peer.load_argument: loadable[name][number % len(loadable[name])] if loadable[name] else ""}
                note("Load p50, ms", name, (await call(servers[name], peer.load_tool, **wanted))[0] * 1000)
        for name, server in servers.items():
            note("Memory, MB", name, resident_bytes(server) / 2**20)
    return {
        figure: {name: (statistics.fmean if "@" in figure else statistics.median)(row[name]) for name in peers}
        for figure, row in samples.items()
    }


def main() -> None:
    parser = parser_for(__doc__)
    for name in ("skills", "queries", "keywords"):
        parser.add_argument(name, type=lambda path: read_rows(Path(path)))
    for name in ("--skill-search", "--basic-memory"):
        parser.add_argument(name, type=os.path.abspath, help="the peer's command")
    parser.add_argument("--at-most", type=int, help="skills: those that fit a query, then a seeded sample of the rest")
    given = parser.parse_args()
    fitting = {name for query in given.queries + given.keywords for name in query["relevant"]}
    random.Random(0).shuffle(given.skills)
    given.skills = sorted(given.skills, key=lambda skill: skill["id"] not in fitting)[: given.at_most]
    peers = {
        "empty": Peer([sys.executable, "-c", EMPTY_SERVER], "echo", "echo", "query"),
        "Seasoned": Peer(["seasoned", "serve"], "list_skills", "load_skill", found=listed_names),
    }
    with scratch_home() as home:
        write_library(given.skills, home / ".agents/skills")
        if given.skill_search:
            peers |= skill_search(given.skill_search, given.skills, home / ".agents/skills")
        if given.basic_memory:
            peers |= basic_memory(given.basic_memory, given.skills, home / "notes")
        sets = {"Keywords": given.keywords, "Whole tasks": given.queries}
        figures = anyio.run(measure, peers, make_repository(home / "project", 10), sets)
    table = Table(f"{len(given.skills):,} skills", *peers)
    for figure, values in figures.items():
        table.add_row(figure, *(f"{value:,.{0 if value > 50 else 3}f}" for value in values.values()))
    Console(width=140).print(table)
    start = figures["Start to first answer, s"]
    report("Start to first answer, times the empty server's", start["Seasoned"] / start["empty"], at_most=1.15)


if __name__ == "__main__":
    main()
