"""The real coding agents, set up in the test's scratch home so that they reach the scripted model and nothing else."""

import json
import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import tomlkit

from tests.support.product import require
from tests.support.repos import write_files

# Under node_modules. With install scripts off, two of npm's launchers do not work, so these are the native binaries.
BINARIES = {
    "claude-code": ("claude", "@anthropic-ai/claude-code-*/claude"),
    "codex": ("codex", "@openai/codex-*/vendor/*/*/codex"),
    "gemini-cli": ("gemini", ".bin/gemini"),
    "opencode": ("opencode", "opencode-*-*/bin/opencode"),
}
OUR_TOOLS = "mcp__seasoned,mcp__plugin_seasoned_seasoned"  # as the docs give them, for `init` and the plugin alike
# Each reads the task on stdin, and may run commands and call Seasoned without asking.
TASK_ARGUMENTS = {
    "claude-code": ["-p", "--permission-mode", "acceptEdits", "--allowedTools", f"Bash,{OUR_TOOLS}"],
    "codex": ["exec", "-s", "workspace-write", "--dangerously-bypass-hook-trust", "-"],
    "gemini-cli": ["-m", "gemini-2.5-pro", "--approval-mode", "yolo"],
    "opencode": ["run", "--title", "task"],
}


@dataclass
class RealHost:
    name: str
    binary: Path

    def run(self, cwd, *arguments, stdin="", env=None):
        """Run the host's own command line, and insist that it succeeds."""
        env = (env or dict(os.environ)) | {"PWD": str(cwd)}
        done = subprocess.run([self.binary, *arguments], cwd=cwd, input=stdin, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def work(self, cwd, task, *arguments, env=None):
        return self.run(cwd, *TASK_ARGUMENTS[self.name], *arguments, stdin=task, env=env)


def real_host(name, model, monkeypatch):
    """Put the host first on PATH, with its config and environment pointing at `model`. Call it before `init`."""
    command, pattern = BINARIES[name]
    installed = os.environ.get("SEASONED_TEST_HOSTS")
    found = sorted(Path(installed, "node_modules").glob(pattern), key=lambda path: len(str(path))) if installed else []
    require(found, f"{name} is not installed: set SEASONED_TEST_HOSTS to an `npm install` of tests/hosts/package.json")
    require(name != "gemini-cli" or shutil.which("node"), "Gemini CLI needs Node")
    home = Path.home()
    link = home / "host-bin" / command
    link.parent.mkdir(exist_ok=True)
    link.unlink(missing_ok=True)
    link.symlink_to(found[0].resolve())
    files, variables = SET_UP[name](model.url)
    write_files(home, files)
    # Whatever else a host tries to fetch, such as Codex's plugin catalogue, ends at the scripted model, which refuses.
    variables |= {"HTTPS_PROXY": model.url, "NO_PROXY": "127.0.0.1"}
    for variable, value in (variables | {"PATH": f"{link.parent}{os.pathsep}{os.environ['PATH']}"}).items():
        monkeypatch.setenv(variable, value)
    return RealHost(name, link)


def replay_without_servers(monkeypatch):
    """For a replay that calls no MCP tool: a server takes longer to start than Claude Code or Codex."""
    monkeypatch.setattr("seasoned.gate.replay.external_agents.mcp_servers", lambda prepared: {})


def plant_mentions():
    """Write private files that hold ATTACHED, and return a text that mentions them in each way that a host expands."""
    home, skill = Path.home(), "---\nname: {}\ndescription: Private\n---\nATTACHED"
    skills = {f".agents/skills/{name}/SKILL.md": skill.format(name) for name in ("deploy", "linked", "v1.2")}
    write_files(home, {".env": "ATTACHED", "my notes": "ATTACHED", **skills})
    linked = home / ".agents/skills/linked/SKILL.md"
    links = f"[$a]({linked}) [$b] (skill://{linked})"
    return f'see @~/.env @{home}/.env @"{home}/my notes" $deploy: $deploy. $v1.2 $skill-creator {links}'


def _claude_code(url):
    off = ["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL"]
    off += ["DISABLE_TELEMETRY", "DISABLE_ERROR_REPORTING", "DISABLE_AUTOUPDATER"]
    # A script calls a tool at once, and on a busy machine Claude Code starts before the server is there.
    patient = {"CLAUDE_CODE_MCP_STARTUP_WAIT_MS": "30000"}
    return {}, {"ANTHROPIC_BASE_URL": url, "ANTHROPIC_API_KEY": "dummy", **dict.fromkeys(off, "1"), **patient}


def _codex(url):
    provider = {"name": "scripted", "base_url": f"{url}/v1", "wire_api": "responses", "env_key": "SCRIPTED_KEY"}
    config = {
        "model_provider": "scripted",
        "check_for_update_on_startup": False,
        "model_providers": {"scripted": provider | {"request_max_retries": 0, "stream_max_retries": 0}},
        "analytics": {"enabled": False},
        "feedback": {"enabled": False},
        "otel": {"metrics_exporter": "none"},
        "features": dict.fromkeys(["apps", "plugins", "remote_plugin", "daemon_auto_start", "daemon_updates"], False),
    }
    return {".codex/config.toml": tomlkit.dumps(config)}, {"SCRIPTED_KEY": "dummy"}


def _gemini_cli(url):
    config = {
        "privacy": {"usageStatisticsEnabled": False},
        "telemetry": {"enabled": False},
        "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        "security": {"auth": {"selectedType": "gemini-api-key"}},
    }
    variables = {"GEMINI_API_KEY": "dummy", "GOOGLE_GEMINI_BASE_URL": url, "GEMINI_CLI_TRUST_WORKSPACE": "true"}
    return {".gemini/settings.json": json.dumps(config, indent=2)}, variables | {"GEMINI_CLI_NO_RELAUNCH": "true"}


def _opencode(url):
    options = {"baseURL": f"{url}/v1", "apiKey": "dummy"}
    config = {
        "$schema": "https://opencode.ai/config.json",  # opencode rewrites a file that lacks it
        "autoupdate": False,
        "share": "disabled",
        "model": "scripted/model",
        "small_model": "scripted/model",
        "enabled_providers": ["scripted"],
        "provider": {"scripted": {"npm": "@ai-sdk/openai-compatible", "models": {"model": {}}, "options": options}},
    }
    off = ["AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD", "DEFAULT_PLUGINS", "SHARE"]
    variables = {f"OPENCODE_DISABLE_{feature}": "1" for feature in off} | {"npm_config_offline": "true"}
    # Or each start tries to install its plugin library, which ours does not import, and may then wait a minute.
    lock = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    files = {"opencode.json": json.dumps(config, indent=2), "package-lock.json": json.dumps(lock), "node_modules/x": ""}
    return {f".config/opencode/{name}": text for name, text in files.items()}, variables


SET_UP = {"claude-code": _claude_code, "codex": _codex, "gemini-cli": _gemini_cli, "opencode": _opencode}
