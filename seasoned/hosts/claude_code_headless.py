"""Claude Code with nobody watching."""

import json
import os
from pathlib import Path
from typing import Any

from seasoned.base.errors import SeasonedError
from seasoned.hosts.claude_code import NAME, describe
from seasoned.hosts.headless import (
    OUTPUT,
    SHARE_BEFORE_THE_LAST_REQUEST,
    Attachments,
    HostReport,
    Launch,
    find_program,
    json_lines,
    without_secrets,
)
from seasoned.hosts.host import peek
from seasoned.store.settings import ReplaySettings

# Hooks cannot be turned off one source at a time, so the user's settings stay out, but for how to reach the model.
KEPT_SETTINGS = ("effortLevel", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport")
PAYS_BY_USE = ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_USE_BEDROCK", "CLAUDE_CODE_USE_VERTEX")
CAPS = ("error_max_turns", "error_max_budget_usd")
ENVIRONMENT = {"CLAUDE_CODE_MAX_RETRIES": "2", "DISABLE_AUTOUPDATER": "1"}
WAIT_FOR_SERVERS = {"MCP_CONNECTION_NONBLOCKING": "0", "MCP_CONNECT_TIMEOUT_MS": "30000"}


class ClaudeCode:
    name = NAME
    reports_dollars = True
    project_settings: tuple[str, ...] = (".claude/settings.json",)

    def __init__(self, model: str = "") -> None:
        host = describe()
        self.program, self.own_folder = find_program(host.program), host.folder
        theirs = _user_settings(host.folder / "settings.json")
        self._env = {name: str(value) for name, value in without_secrets(theirs.get("env") or {}).items()}
        self._kept = {key: theirs[key] for key in KEPT_SETTINGS if key in theirs}
        variables = os.environ | self._env
        self.model = model or variables.get("ANTHROPIC_MODEL") or str(theirs.get("model") or "")
        self.on_subscription = not ("apiKeyHelper" in theirs or any(map(variables.get, PAYS_BY_USE)))

    def replay(self, folder: Path, attachments: Attachments, limits: ReplaySettings) -> Launch:
        withheld = [name for name in os.environ if name not in attachments.variables]
        sandbox = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {"denyRead": attachments.hidden, "allowRead": [attachments.root, *attachments.visible]},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in withheld]},
        }
        settings = self._kept | {"hooks": attachments.hooks(NAME), "autoMemoryEnabled": False, "sandbox": sandbox}
        servers = {name: {"command": argv[0], "args": argv[1:]} for name, argv in attachments.servers.items()}
        (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        (folder / "servers.json").write_text(json.dumps({"mcpServers": servers}), encoding="utf-8")
        arguments = [
            *("--setting-sources", "project"),  # the only way to keep the project's CLAUDE.md
            *("--settings", str(folder / "settings.json")),
            *("--strict-mcp-config", "--mcp-config", str(folder / "servers.json")),
            "--disable-slash-commands",  # its own skill tool would show both arms the same folders
            *("--tools", "Bash,Read,Edit,Write", "--permission-mode", "acceptEdits"),
            *("--allowedTools", ",".join(["Bash", *(f"mcp__{name}" for name in servers)])),
            *("--max-turns", str(limits.max_steps)),
        ]
        return Launch(self._command(arguments, limits), ENVIRONMENT | self._env | WAIT_FOR_SERVERS)

    def answer(self, folder: Path, system: str, schema: dict[str, Any] | None, limits: ReplaySettings) -> Launch:
        arguments = ["--safe-mode", "--tools", "", "--system-prompt", system, "--max-turns", "3"]
        arguments += ["--json-schema", json.dumps(schema)] if schema else []
        return Launch(self._command(arguments, limits), ENVIRONMENT)

    def report(self, folder: Path) -> HostReport:
        report, usage, unattached = HostReport(), {}, []
        for event in json_lines(folder / OUTPUT):
            if event.get("subtype") == "init":
                unattached = [each["name"] for each in event.get("mcp_servers", []) if each["status"] != "connected"]
            elif event.get("subtype") == "api_retry":
                report.fault, report.rate_limited = f"its model failed ({event.get('error')})", _is_limit(event)
            elif event.get("type") == "assistant" and not event.get("error"):
                message = event["message"]
                usage[message["id"]] = _tokens(message.get("usage", {}))  # each block of a message repeats it
                report.steps += sum(block["type"] == "tool_use" for block in message["content"])
                report.tokens, report.fault, report.rate_limited = sum(usage.values()), "", False
            elif event.get("type") == "assistant":
                report.rate_limited = _is_limit(event)
            elif event.get("type") == "result":
                _read_result(event, report)
        if unattached:
            report.fault = f"it could not start the server {unattached[0]!r}"
        return report

    def _command(self, arguments: list[str], limits: ReplaySettings) -> list[str]:
        return [
            *(self.program, "-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
            *("--max-budget-usd", str(limits.max_usd * SHARE_BEFORE_THE_LAST_REQUEST)),
            *(("--model", self.model) if self.model else ()),
            *arguments,
        ]


def _read_result(event: dict[str, Any], report: HostReport) -> None:
    """When it is not signed in the subtype is still "success", so only `is_error` tells."""
    report.tokens, report.usd = max(report.tokens, _tokens(event.get("usage", {}))), event.get("total_cost_usd")
    report.capped = event.get("subtype") in CAPS
    report.ended = not event.get("is_error") or report.capped
    if report.ended:
        structured = event.get("structured_output")
        report.message = (event.get("result") or "") if structured is None else json.dumps(structured)
    else:
        report.fault = str(event.get("result") or event.get("errors") or event.get("subtype"))
        report.rate_limited |= _is_limit(event)


def _is_limit(event: dict[str, Any]) -> bool:
    return event.get("error") == "rate_limit" or event.get("api_error_status") == 429


def _tokens(usage: dict[str, Any]) -> int:
    return sum(usage.get(key) or 0 for key in ("input_tokens", "cache_creation_input_tokens", "output_tokens"))


def _user_settings(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads(peek(path).strip() or "{}"))
    except (ValueError, TypeError) as error:
        raise SeasonedError(
            f"Cannot tell which model Claude Code uses: {path} is not valid ({error}). Fix it."
        ) from None
