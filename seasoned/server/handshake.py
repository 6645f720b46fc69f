"""Keeps Claude Code and Codex on the older protocol, in which a dialog can time out.

In the newer one a dialog outlives its call, so nothing but the user can close it, and the task waits for good.
Both hosts first ask whether a server knows the newer protocol, and fall back if it does not.
"""

import anyio
from anyio.streams.memory import MemoryObjectSendStream
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp.shared.message import SessionMessage
from mcp.types import CLIENT_INFO_META_KEY, METHOD_NOT_FOUND, ErrorData, JSONRPCError, JSONRPCRequest

from seasoned.base.tool_names import first

WITH_LASTING_DIALOGS = ("claude-code", "codex-mcp-client")

Incoming = SessionMessage | Exception


async def run_over_stdio(server: Server[None]) -> None:
    async with stdio_server() as (incoming, outgoing), anyio.create_task_group() as tasks:

        async def relay(onward: MemoryObjectSendStream[Incoming]) -> None:
            has_refused = False  # a host that asks again does not fall back, and gets the newer protocol
            async with onward, incoming:
                async for each in incoming:
                    if not has_refused and (refusal := _refusal(each)):
                        has_refused = True
                        await outgoing.send(SessionMessage(refusal))
                    else:
                        await onward.send(each)

        onward, relayed = anyio.create_memory_object_stream[Incoming]()
        tasks.start_soon(relay, onward)
        await server.run(relayed, outgoing, server.create_initialization_options())
        tasks.cancel_scope.cancel()


def _refusal(incoming: Incoming) -> JSONRPCError | None:
    request = incoming.message if isinstance(incoming, SessionMessage) else None
    if not isinstance(request, JSONRPCRequest) or request.method != "server/discover":
        return None
    if first(first(first(request.params, "_meta"), CLIENT_INFO_META_KEY), "name") not in WITH_LASTING_DIALOGS:
        return None
    return JSONRPCError(jsonrpc="2.0", id=request.id, error=ErrorData(code=METHOD_NOT_FOUND, message="Use initialize"))
