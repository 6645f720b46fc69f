"""Codex with nobody watching.

No flag turns off the user's hooks and keeps ours, or keeps their own AGENTS.md out of a request, and without a saved
transcript our hook cannot see that a command failed. So each run gets a Codex home of its own, in which links lead
to its sign-in. A keyring's entry is named after the real path of the user's Codex home, so there an answer is asked for
in that home, with none of their settings.
"""

import json
import os
import re
from functools import cached_property
from pathlib import Path
from typing import Any

import tomlkit

from seasoned.base.errors import SeasonedError
from seasoned.base.redact import redact
from seasoned.hosts.headless.running import (
    OUTPUT,
    Attachments,
    HostReport,
    Launch,
    ModelQuestion,
    find_program,
    json_lines,
    sign_in_status,
)
from seasoned.hosts.setup.codex import INSTRUCTION_FILES, NAME, describe
from seasoned.hosts.setup.host import peek, read_settings
from seasoned.hosts.setup.toml_edit import inline
from seasoned.llm.model import ModelError, is_out_of_credit
from seasoned.memory.store.settings import ReplaySettings

KEPT_SETTINGS = """model_provider model_reasoning_effort openai_base_url chatgpt_base_url cli_auth_credentials_store
    forced_login_method forced_chatgpt_workspace_id""".split()
SIGN_IN_FILES = ("auth.json", ".env")
OWN_SIGN_IN = ("env_key", "auth", "aws", "gateway_oauth")  # of a provider
FEATURES_OFF = ("apps", "plugins", "remote_plugin", "memories", "multi_agent", "daemon_auto_start", "daemon_updates")
TOOLS_OFF_IN_AN_ANSWER = ("hooks", "shell_tool", "goals", "view_image", "sleep_tool")
QUIET = {
    "approval_policy": "never",
    "web_search": "disabled",
    "check_for_update_on_startup": False,
    "agents": {"enabled": False},
    "analytics": {"enabled": False},
    "feedback": {"enabled": False},
    "otel": {"metrics_exporter": "none"},
}
SKILL_NAME = re.compile(r"\$(?=([\w-]+))(?=([\w:-]+))", re.ASCII)  # a plugin's skill has a colon in its name
SKILL_LINK = re.compile(r"\[(?=\$[\w:-]+\]\s*\()")  # `[$any-name](PATH)` means the skill at that path
USE_A_FILE = (
    '`cli_auth_credentials_store = "file"` in Codex\'s config.toml and run `codex login`, or export CODEX_API_KEY.'
)
NO_KEYRING = (
    f"A replay needs a Codex home of its own, where a sign-in in the system's keyring is not found. Set {USE_A_FILE}"
)
SENDS_A_SECRET = (
    "{} seems to hold a secret, and with a sign-in in the system's keyring Codex would send it. Take it out, or set "
    + USE_A_FILE
)
NO_LINK = "Cannot link to Codex's sign-in, {} ({}). Keep SEASONED_HOME on the same drive, or turn on Developer Mode."
SHARED_TMP = os.path.realpath("/tmp")
CROWDED = 64  # more entries are other people's homes or scratch folders, and each would slow every command by a mount
TOOL_CALLS = ("command_execution", "file_change", "mcp_tool_call")
RATE_LIMIT = re.compile(r"\b429\b|rate.?limit|usage limit|quota", re.IGNORECASE)


class Codex:
    name = NAME
    usual_model, own_bytes, reports_dollars = "gpt-astra-latest", 15_000, False
    project_settings: tuple[str, ...] = ()  # a new Codex home trusts no project, so it reads none of their settings

    def __init__(self, model: str = "") -> None:
        host = describe()
        self.program, self.own_folder = find_program(host.program), host.folder
        theirs = read_settings(host.folder / "config.toml")
        self.model = model or str(theirs.get("model") or "")
        self._kept = {key: theirs[key] for key in KEPT_SETTINGS if key in theirs}
        chosen = theirs.get("model_providers", {}).get(theirs.get("model_provider"), {})
        provider, self._secrets = _secrets_apart(chosen)
        if provider:
            self._kept["model_providers"] = {theirs["model_provider"]: provider}
        self._uses_login = theirs.get("model_provider", "openai") == "openai" or provider.get("requires_openai_auth")
        self._uses_login = self._uses_login and not (os.environ.get("CODEX_API_KEY") or provider.keys() & OWN_SIGN_IN)
        store = theirs.get("cli_auth_credentials_store")
        is_in_a_file = store != "keyring" and (store != "auto" or (self.own_folder / "auth.json").exists())
        self._needs_own_folder = self._uses_login and not is_in_a_file  # a keyring entry is named after that folder

    @cached_property
    def on_subscription(self) -> bool:
        return bool(self._uses_login) and "Logged in using ChatGPT" in sign_in_status(self.program, "login", "status")

    def replay(self, folder: Path, task: str, attachments: Attachments, limits: ReplaySettings) -> Launch:
        if self._needs_own_folder:
            raise SeasonedError(NO_KEYRING)
        temporary = folder / "tmp"
        temporary.mkdir()
        always_there = {"required": True, "default_tools_approval_mode": "approve"}
        config = {
            "default_permissions": "replay",
            "permissions": {"replay": {"filesystem": _access(attachments, temporary)}},
            "allow_login_shell": False,  # it would reset PATH
            "shell_environment_policy": {
                "include_only": [*attachments.variables, "TMPDIR"],
                "set": {"TMPDIR": str(temporary)},
            },
            "mcp_servers": {name: server | always_there for name, server in attachments.servers.items()},
        }
        off = (*FEATURES_OFF, "shell_snapshot")  # which would bring in the PATH and variables of the user's profile
        launch = self._launch(folder, task, config, off, "--dangerously-bypass-hook-trust")  # ours are the only ones
        (folder / NAME / "hooks.json").write_text(json.dumps({"hooks": attachments.hooks(NAME)}), encoding="utf-8")
        (folder / NAME / "AGENTS.md").symlink_to(self.own_folder / "AGENTS.md")
        return launch

    def answer(self, folder: Path, question: ModelQuestion) -> Launch:
        """The schema stays in the prompt: Codex sends one as strict, which allows no optional field."""
        (folder / "system.md").write_text(question.system, encoding="utf-8")
        config = {"model_instructions_file": str(folder / "system.md"), "project_doc_max_bytes": 0}
        return self._launch(folder, question.prompt, config, FEATURES_OFF + TOOLS_OFF_IN_AN_ANSWER, "-s", "read-only")

    def report(self, folder: Path) -> HostReport:
        report = _usage_so_far(folder / NAME)
        for event in json_lines(folder / OUTPUT):
            item = event.get("item", {})
            if event.get("type") in ("error", "turn.failed"):
                report.fault = str(event.get("error", event).get("message"))
            elif event.get("type") == "turn.completed":
                report.ended, report.fault = True, ""
                _count(event.get("usage", {}), report)
            elif event.get("type") == "item.completed" and item["type"] in (*TOOL_CALLS, "agent_message"):
                report.steps += item["type"] in TOOL_CALLS
                report.message, report.fault = item.get("text", report.message), ""
        report.cut_off = "max_output_tokens" in report.fault
        report.rate_limited = bool(RATE_LIMIT.search(report.fault)) and not is_out_of_credit(report.fault)
        return report

    def _launch(
        self, folder: Path, prompt: str, config: dict[str, Any], features_off: tuple[str, ...], *flags: str
    ) -> Launch:
        config = self._kept | QUIET | config | {"features": dict.fromkeys(features_off, False)} | _no_skills(prompt)
        home = folder / NAME
        home.mkdir()
        if not self._needs_own_folder:
            for name in SIGN_IN_FILES:
                _link(home / name, self.own_folder / name)
            (home / "config.toml").write_text(tomlkit.dumps(config), encoding="utf-8")
        else:
            self._refuse_to_send_a_secret()
            config |= {"sqlite_home": str(home), "log_dir": str(home)}
            options = (word for key, value in config.items() for word in ("-c", f"{key}={inline(value)}"))
            home, flags = self.own_folder, (*flags, "--ephemeral", "--ignore-user-config", *options)
        model = ("-m", self.model) if self.model else ()
        argv = [self.program, "exec", "--json", "--skip-git-repo-check", "--ignore-rules", *model, *flags, "-"]
        return Launch(argv, SKILL_LINK.sub("[ ", prompt), self._secrets | {"CODEX_HOME": str(home)})

    def _refuse_to_send_a_secret(self) -> None:
        """In the user's Codex home, nothing keeps Codex from adding their instructions to a request as they are."""
        for path in (self.own_folder / name for name in INSTRUCTION_FILES):
            if redact(text := peek(path)) != text:
                raise ModelError(SENDS_A_SECRET.format(path))
            if text.strip():
                break


def _link(link: Path, target: Path) -> None:
    """Codex renews a sign-in in place, so either kind of link keeps the user's own file current."""
    try:
        link.symlink_to(target)
    except OSError:  # Windows asks for a privilege
        try:
            link.hardlink_to(target)
        except FileNotFoundError:
            return
        except OSError as error:
            raise ModelError(NO_LINK.format(target, error.strerror)) from None


def _secrets_apart(provider: dict[str, Any]) -> tuple[dict[str, Any], dict[str, str]]:
    """The provider with its token and headers read from variables, and those variables. No copy is written to disk."""
    provider, variables = dict(provider), {}
    if (token := provider.pop("experimental_bearer_token", "")) and "env_key" not in provider:
        provider["env_key"], variables["SEASONED_CODEX_TOKEN"] = "SEASONED_CODEX_TOKEN", str(token)
    for number, (header, value) in enumerate(provider.pop("http_headers", {}).items()):
        name = f"SEASONED_CODEX_HEADER_{number}"
        variables[name] = str(value)
        provider["env_http_headers"] = {header: name} | provider.get("env_http_headers", {})
    return provider, variables


def _no_skills(prompt: str) -> dict[str, Any]:
    """Codex sends the text of each skill that a prompt names as `$name`, and has no switch for them all."""
    named = sorted({name for names in SKILL_NAME.findall(prompt) for name in names})
    off = [{"name": name, "enabled": False} for name in named]
    return {"skills": {"include_instructions": False, "config": off}}  # its list would show both arms the same folders


def _access(attachments: Attachments, temporary: Path) -> dict[str, str]:
    """Below a denied folder Codex reopens only writable paths. So what is hidden is not denied, but never opened."""
    hidden = list(map(Path, attachments.hidden))
    above = {folder for each in hidden for folder in each.parents}
    beside = [
        str(entry)
        for folder in sorted(above)
        if os.access(folder, os.R_OK) and str(folder) != SHARED_TMP and len(os.listdir(folder)) <= CROWDED
        for entry in folder.iterdir()
        if os.path.isdir(entry) and not entry.is_symlink() and str(entry) not in ("/proc", "/dev", SHARED_TMP)
        if entry not in above and not any(map(entry.is_relative_to, hidden))
    ]
    unopened = [each for each in attachments.visible if not any(map(Path(each).is_relative_to, beside))]
    writable = [attachments.root, str(temporary), *([] if Path(SHARED_TMP) in above else [":slash_tmp"])]
    return dict.fromkeys([":minimal", *beside, *unopened], "read") | dict.fromkeys(writable, "write")


def _usage_so_far(home: Path) -> HostReport:
    """Its event stream counts tokens only at the end, and its transcript after every request."""
    payloads = [row.get("payload", {}) for path in home.glob("sessions/**/*.jsonl") for row in json_lines(path)]
    totals = [
        each["info"]["total_token_usage"] for each in payloads if each.get("type") == "token_count" and each["info"]
    ]
    return _count(max(totals, key=lambda each: each["total_tokens"], default={}), HostReport())


def _count(usage: dict[str, int], report: HostReport) -> HostReport:
    read, written, cached = (usage.get(f"{kind}_tokens", 0) for kind in ("input", "output", "cached_input"))
    if read or written:
        report.tokens, report.output_tokens, report.cached_tokens = read - cached + written, written, cached
    return report
