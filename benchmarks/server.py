"""The server on a real library, through a real MCP client, beside an empty server in the same run."""

import json
import os
import statistics
import sys
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import NamedTuple

import anyio
import psutil
from mcp import Client, StdioServerParameters

from benchmarks.measure import make_repository, parser_for, read_rows, report, scratch_home, write_library

EMPTY_SERVER = """
from mcp.server import MCPServer
server = MCPServer("empty", log_level="WARNING")
server.add_tool(lambda query: query, name="echo", structured_output=False)
server.run()
"""
STARTS = 11
CALLS = 640
TAG = "BENCHMARKED_SERVER"


class Running(NamedTuple):
    client: Client
    tag: str  # in the environment of its processes
    start_seconds: float  # until its tools are listed
    tools_chars: int


@asynccontextmanager
async def started(command: list[str], folder: Path) -> AsyncIterator[Running]:
    tag, began = os.urandom(8).hex(), time.perf_counter()
    parameters = StdioServerParameters(command=command[0], args=command[1:], cwd=folder, env=os.environ | {TAG: tag})
    async with Client(parameters) as client:
        tools = await client.list_tools()
        took = time.perf_counter() - began
        size = len(json.dumps(tools.model_dump(mode="json", by_alias=True, exclude_none=True)["tools"]))
        yield Running(client, tag, took, size)


def resident_bytes(server: Running) -> int:
    processes = psutil.Process().children(recursive=True)
    return sum(process.memory_info().rss for process in processes if process.environ().get(TAG) == server.tag)


async def call(server: Running, tool: str, **arguments: object) -> tuple[float, str]:
    began = time.perf_counter()
    result = await server.client.call_tool(tool, arguments)
    took = time.perf_counter() - began
    if result.is_error:
        sys.exit(f"{tool} failed: {result.content}")
    return took, "".join(getattr(block, "text", "") for block in result.content)


def listed_names(listing: str) -> list[str]:
    return [line[2:].partition(" [")[0] for line in listing.splitlines() if line.startswith("- ")]


async def mean_reciprocal_rank(server: Running, queries: list[dict]) -> float:
    ranks = []
    for query in queries:
        _, text = await call(server, "list_skills", query=query["query"], limit=10)
        names = listed_names(text)
        ranks.append(next((1 / rank for rank, name in enumerate(names, 1) if name in query["relevant"]), 0))
    return statistics.fmean(ranks)


async def measure(folder: Path, names: list[str], queries: list[dict], keywords: list[dict]) -> None:
    commands = {"empty": [sys.executable, "-c", EMPTY_SERVER], "seasoned": ["seasoned", "serve"]}
    async with started(commands["seasoned"], folder) as server:
        report("First listing on a new home, seconds", (await call(server, "list_skills"))[0])
        report("MRR@10 of whole tasks", await mean_reciprocal_rank(server, queries), at_least=0.78)
        report("Characters in tools/list", server.tools_chars, at_most=5500)

    starts: dict[str, list[float]] = {name: [] for name in commands}
    for _ in range(STARTS):
        for name, command in commands.items():
            async with started(command, folder) as server:
                first = await call(server, *(["list_skills"] if name == "seasoned" else ["echo"]), query="pdf")
                starts[name].append(server.start_seconds + first[0])
    start = {name: statistics.median(seconds) for name, seconds in starts.items()}
    report("Empty server: start to first answer, seconds", start["empty"])
    report("Warm start to first answer, times the empty server's", start["seasoned"] / start["empty"], at_most=1.25)

    async with AsyncExitStack() as stack:
        empty, ours = [await stack.enter_async_context(started(command, folder)) for command in commands.values()]
        await call(ours, "list_skills")
        await anyio.sleep(2)  # the watcher's first pass is part of starting
        samples: dict[str, list[float]] = {"echo": [], "Keyword search": [], "Load": []}
        for number in range(CALLS):
            query = keywords[number % len(keywords)]["query"]
            samples["echo"].append((await call(empty, "echo", query=query))[0])
            samples["Keyword search"].append((await call(ours, "list_skills", query=query))[0])
            samples["Load"].append((await call(ours, "load_skill", name=names[number * 3 % len(names)]))[0])
        memory = resident_bytes(ours) / resident_bytes(empty)
    report("Memory, times the empty server's", memory, at_most=1.5)
    p95 = {name: statistics.quantiles(seconds, n=20)[-1] for name, seconds in samples.items()}
    report("Empty server: round trip p95, ms", p95.pop("echo") * 1000)
    round_trip = statistics.quantiles(samples["echo"], n=20)[-1]
    for name, seconds in p95.items():
        report(f"{name} p95, times that", seconds / round_trip, at_most=5)


def main() -> None:
    parser = parser_for(__doc__)
    for name in ("skills", "queries", "keywords"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    skills = read_rows(options.skills)
    with scratch_home() as home:
        write_library(skills, home / ".agents/skills")
        folder = make_repository(home / "project", 10)
        names = [skill["id"] for skill in skills]
        anyio.run(measure, folder, names, read_rows(options.queries), read_rows(options.keywords))


if __name__ == "__main__":
    main()
