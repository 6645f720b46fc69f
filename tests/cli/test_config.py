import pytest

from seasoned.base.capture_enabled import excludes
from seasoned.base.errors import SeasonedError
from seasoned.memory.store.settings import load_settings


@pytest.fixture
def config(home):
    home.mkdir(exist_ok=True)
    return home / "config.toml"


@pytest.mark.parametrize(
    ("key", "words", "value"),
    [
        ("budget.usd", ["2.5"], 2.5),
        ("budget.tokens", ["2_000_000"], 2_000_000),
        ("sandbox.waive", ["True"], True),
        ("model.name", ["123"], "123"),
        ("model.name", ["Host:Codex/GPT-5"], "host:codex/GPT-5"),
        ("replay.agent", ["Codex"], "codex"),
        ("replay.command", ['agent --say "hi"'], 'agent --say "hi"'),
        ("capture.exclude", ["~/secret", "*.pem"], ["~/secret", "*.pem"]),
        ("capture.exclude", ['["a b", "c"]'], ["a b", "c"]),
    ],
)
def test_a_value_is_set_read_and_unset(cli, key, words, value):
    default = cli("config", "get", key, "--json").json
    cli("config", "set", key, *words)
    assert cli("config", "get", key, "--json").json == value
    assert [each["key"] for each in cli("config", "--json").json if each["set"]] == [key]
    cli("config", "unset", key)
    assert cli("config", "get", key, "--json").json == default != value


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["set", "budget.uds", "1"], "Did you mean 'budget.usd'?"),
        (["get", "retention_days"], "Did you mean 'storage.retention_days'?"),
        (["unset", "Model.Name"], "Did you mean 'model.name'?"),
        (["set", "budget.usd", "-1"], "greater than or equal to 0"),
        (["set", "budget.usd", "inf"], "finite"),
        (["set", "replay.agent", "claude"], "'claude-code'"),
        (["set", "model.name", "two", "words"], "one value"),
        (["set", "model.api_base", "localhost:8000/v1"], "http://"),
        (["set", "model.api_base", "https://me:hunter2hunter2@example.invalid"], "secret"),
    ],
)
def test_a_mistake_changes_nothing_and_names_its_cause(cli, config, arguments, cause):
    assert cause in cli("config", *arguments, status=1).err
    assert not config.exists()


def test_comments_line_ends_and_a_link_survive(cli, config, tmp_path):
    dotfile = tmp_path / "dotfile.toml"
    dotfile.write_bytes("\ufeff# Mine\r\n[budget]\r\nusd = 1  # tight\r\n\r\n[model]\r\nname = 'x'\r\n".encode())
    before = dotfile.read_bytes()
    config.symlink_to(dotfile)
    cli("config", "set", "budget.usd", "3")
    assert config.is_symlink() and dotfile.read_bytes() == before.replace(b"usd = 1", b"usd = 3")


def test_a_file_with_wrong_keys_and_values_can_be_repaired(cli, config):
    config.write_text('model = "gpt"\n[budget]\nusd = "lots"\n[replays]\nagent = "codex"\n')
    assert "budget.usd" in cli("config", "list", status=1).out
    assert "warning" in cli("config", "set", "budget.usd", "2").err
    cli("config", "set", "model.name", "gpt")
    assert not cli("config", "unset", "replays.agent").err
    assert (load_settings().budget.usd, load_settings().model.name) == (2, "gpt")


def test_a_file_that_is_not_toml_is_left_alone_and_the_line_is_named(cli, config):
    config.write_text("[budget]\nusd = = 1\n")
    assert "line 2" in cli("config", "set", "budget.runs", "2", status=1).err
    assert config.read_text() == "[budget]\nusd = = 1\n"


def test_allowing_replays_shows_what_a_decision_costs(cli):
    assert "decision" not in cli("config", "set", "budget.runs", "10").out
    assert "about 50 replays: 5 days of budget" in cli("config", "set", "replay.agent", "codex").out
    assert cli("config", "set", "budget.runs", "0", "--json").json["decision"]["days"] is None


def test_the_hook_and_the_settings_agree_on_line_ends_and_a_bom(config):
    config.write_bytes(b"\xef\xbb\xbf\r\n[capture]\r\n\r\nexclude = ['private']\r\n")
    assert load_settings().capture.exclude == excludes() == ["private"]
    config.write_bytes(b"[capture]\rexclude = ['private']\r")
    for read in (load_settings, excludes):
        with pytest.raises(SeasonedError, match="line 1"):
            read()
