"""Claude Code with nobody watching."""

import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

from seasoned.base.redact import redact
from seasoned.hosts.headless.running import (
    OUTPUT,
    SHARE_BEFORE_THE_LAST_REQUEST,
    Attachments,
    HostReport,
    Launch,
    ModelQuestion,
    find_program,
    json_lines,
    sign_in_status,
)
from seasoned.hosts.setup.claude_code import NAME, describe
from seasoned.hosts.setup.host import read_settings
from seasoned.memory.store.settings import ReplaySettings

# Hooks cannot be turned off one source at a time, so the user's settings stay out, but for how to reach the model.
KEPT_SETTINGS = ("effortLevel", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport")
SECRET_NAME = re.compile(r"key$|token$|secret|passw|credential|headers$", re.IGNORECASE)
CAPS = ("error_max_turns", "error_max_budget_usd")
NO_ATTACHMENTS = {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}  # else `@path` in a prompt sends that file
ENVIRONMENT = {"CLAUDE_CODE_MAX_RETRIES": "2", "DISABLE_AUTOUPDATER": "1"} | NO_ATTACHMENTS
OUTPUT_CAP = "CLAUDE_CODE_MAX_OUTPUT_TOKENS"  # its own default lets one request cost several dollars
REPLAY_CAP = {OUTPUT_CAP: "16000"}
ANSWER_TOOL = "StructuredOutput"
WAIT_FOR_SERVERS = {"MCP_CONNECTION_NONBLOCKING": "0", "MCP_CONNECT_TIMEOUT_MS": "30000"}


class ClaudeCode:
    name = NAME
    usual_model, own_bytes, reports_dollars = "claude-opus-latest", 3000, True
    project_settings: tuple[str, ...] = (".claude/settings.json",)

    def __init__(self, model: str = "") -> None:
        host = describe()
        self.program, self.own_folder = find_program(host.program), host.folder
        theirs = read_settings(host.folder / "settings.json")
        self._env = {name: str(value) for name, value in (theirs.get("env") or {}).items()}
        self._kept = {key: theirs[key] for key in KEPT_SETTINGS if key in theirs}
        variables = os.environ | self._env
        self.model = model or variables.get("ANTHROPIC_MODEL") or str(theirs.get("model") or "")

    @cached_property
    def on_subscription(self) -> bool:
        variables = os.environ | self._env
        if "apiKeyHelper" in self._kept or variables.get("ANTHROPIC_API_KEY") or variables.get("ANTHROPIC_AUTH_TOKEN"):
            return False
        try:
            status = dict(json.loads(sign_in_status(self.program, "auth", "status")))
        except (ValueError, TypeError):
            return False
        plans = ("claude.ai", *(["oauth_token"] if variables.get("CLAUDE_CODE_OAUTH_TOKEN") else []))
        return status.get("authMethod") in plans and not status.get("apiKeySource")

    def replay(self, folder: Path, task: str, attachments: Attachments, limits: ReplaySettings) -> Launch:
        withheld = [name for name in os.environ if name not in attachments.variables]
        withheld += [name for name, value in self._env.items() if _is_secret(name, value) and name not in withheld]
        sandbox = {
            "enabled": True,
            "failIfUnavailable": True,
            "allowUnsandboxedCommands": False,
            "filesystem": {"denyRead": attachments.hidden, "allowRead": [attachments.root, *attachments.visible]},
            "credentials": {"envVars": [{"name": name, "mode": "deny"} for name in withheld]},
        }
        settings = self._kept | {"hooks": attachments.hooks(NAME), "autoMemoryEnabled": False, "sandbox": sandbox}
        (folder / "settings.json").write_text(json.dumps(settings), encoding="utf-8")
        (folder / "servers.json").write_text(json.dumps({"mcpServers": attachments.servers}), encoding="utf-8")
        arguments = [
            *("--setting-sources", "project"),  # the only way to keep the project's CLAUDE.md
            *("--settings", str(folder / "settings.json")),
            *("--strict-mcp-config", "--mcp-config", str(folder / "servers.json")),
            "--disable-slash-commands",  # its own skill tool would show both arms the same folders
            *("--tools", "Bash,Read,Edit,Write", "--permission-mode", "acceptEdits"),
            *("--allowedTools", ",".join(["Bash", *(f"mcp__{name}" for name in attachments.servers)])),
            *("--max-turns", str(limits.max_steps)),
        ]
        command = self._command(arguments, limits.max_usd * SHARE_BEFORE_THE_LAST_REQUEST)
        return Launch(command, _verbatim(task), REPLAY_CAP | self._env | ENVIRONMENT | WAIT_FOR_SERVERS)

    def answer(self, folder: Path, question: ModelQuestion) -> Launch:
        """Only its cap on dollars keeps it from sending a request again when the answer was cut off."""
        arguments = ["--safe-mode", "--tools", "", "--system-prompt", question.system, "--max-turns", "1"]
        arguments += ["--json-schema", json.dumps(question.schema)] if question.schema else []
        once = {OUTPUT_CAP: str(question.output_cap), "DISABLE_PROMPT_CACHING": "1"}  # writing to it costs extra
        (folder / "settings.json").write_text(json.dumps({"env": ENVIRONMENT | once}), encoding="utf-8")
        arguments += ["--settings", str(folder / "settings.json")]  # the user's `env` would outrank our environment
        return Launch(self._command(arguments, question.cut_off_usd), _verbatim(question.prompt), ENVIRONMENT | once)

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
                report.message = _said(message) or report.message  # at a cap, the result leaves it out
                report.tokens, report.fault, report.rate_limited = sum(usage.values()), "", False
            elif event.get("type") == "assistant":
                report.rate_limited = _is_limit(event)
            elif event.get("type") == "result":
                _read_result(event, report)
        if unattached:
            report.fault = f"it could not start the server {unattached[0]!r}"
        return report

    def _command(self, arguments: list[str], usd: float) -> list[str]:
        return [
            *(self.program, "-p", "--output-format", "stream-json", "--verbose", "--no-session-persistence"),
            *("--input-format", "stream-json", "--max-budget-usd", f"{max(usd, 0.0001):.4f}"),
            *(("--model", self.model) if self.model else ()),
            *arguments,
        ]


def _is_secret(name: str, value: str) -> bool:
    return bool(SECRET_NAME.search(name)) or redact(f"{name}={value}") != f"{name}={value}"


def _verbatim(prompt: str) -> str:
    """A message that is marked as a program's: Claude Code looks for no command, file or keyword in it."""
    return json.dumps({"type": "user", "client_composed": True, "message": {"role": "user", "content": prompt}}) + "\n"


def _said(message: dict[str, Any]) -> str:
    answers = [json.dumps(block["input"]) for block in message["content"] if block.get("name") == ANSWER_TOOL]
    return answers[-1] if answers else "".join(block.get("text", "") for block in message["content"])


def _read_result(event: dict[str, Any], report: HostReport) -> None:
    """When it is not signed in the subtype is still "success", so only `is_error` tells."""
    by_model = event.get("modelUsage", {}).values()  # at a cap, `usage` leaves out the last request
    counted = sum(
        each.get(f"{kind}Tokens", 0) for each in by_model for kind in ("input", "cacheCreationInput", "output")
    )
    report.tokens, report.usd = max(report.tokens, counted), event.get("total_cost_usd")
    report.cut_off = event.get("stop_reason") == "max_tokens"
    report.capped = event.get("subtype") in CAPS
    report.ended = not event.get("is_error") or report.capped
    if not report.ended:
        report.fault = str(event.get("result") or event.get("errors") or event.get("subtype"))
        report.rate_limited |= _is_limit(event)
        report.cut_off |= OUTPUT_CAP in report.fault


def _is_limit(event: dict[str, Any]) -> bool:
    return event.get("error") == "rate_limit" or event.get("api_error_status") == 429


def _tokens(usage: dict[str, Any]) -> int:
    return sum(usage.get(key) or 0 for key in ("input_tokens", "cache_creation_input_tokens", "output_tokens"))
