"""The defences that need no list of forms: the values in a project's secret files, and random-looking values."""

import json
import os
import random
import string
import uuid

import pytest

from seasoned.base.known_secrets import watch_secrets
from seasoned.base.paths import find_project
from seasoned.base.random_values import looks_random
from seasoned.base.redact import MARK, redact
from seasoned.memory.store.records import Episode
from tests.support.repos import git

VALUE = "plum-orchard-41"
SETTINGS = """
DEBUG=true DB_HOST=localhost NODE_ENV=development PORT=5432 POSTGRES_PASSWORD=postgres AWS_REGION=eu-central-1
DB_NAME=shop_development API_URL=https://api.example.test/v2 TZ=Europe/Berlin LLM=gpt-4.1-mini TIMEOUT_MS=1200000
DJANGO_SETTINGS_MODULE=shop.settings.test NODE_OPTIONS=--max-old-space-size=4096 MAIL_FROM=shop2@example.test
DB_USER=warehouse DB_PASSWORD=warehouse API_KEY=your-api-key-here TOKEN=${CI_TOKEN} SSL_KEY=certs/dev2.key
PARTITION_KEY=customer TOKEN_EXPIRES_IN=604800 S3_BUCKET=shop-uploads-2024 REDIS_URL=redis://localhost:6379/0
GIT_SHA=3f786850e387550fdab836ed7e6dc881de23001b DATABASE_URL=postgres://postgres:postgres@localhost:5432/shop
""".split()


def put(repo, path, content):
    (repo / path).parent.mkdir(parents=True, exist_ok=True)
    (repo / path).write_bytes(content if isinstance(content, bytes) else content.encode())
    watch_secrets(find_project(repo))


@pytest.mark.parametrize(
    ("path", "content"),
    [
        (".env", f"WEATHER={VALUE}\n"),
        (".env.local", f"\ufeffexport WEATHER='{VALUE}' # mine\r\nA=1\r\n"),
        (".ENV", f"A=1\r\nWEATHER = {VALUE}  # mine\r\n".encode("utf-16")),
        ("apps/web/.env.production", f'# OLD="{VALUE}"\n'),
        (".envrc", f"export A=1 WEATHER={VALUE} B=2\n"),
        (".env", f"DATABASE_URL=postgres://app:{VALUE}@db/shop\n"),
        (".env", f'DB="Server=db;Password={VALUE};Pooling=true"\n'),
        (".npmrc", f"//registry.test:4873/:_authToken={VALUE}\n"),
        (".pgpass", f"# mine\ndb:5432:*:app:{VALUE}\n"),
        (".netrc", f"machine example.test\n  login me\n  password {VALUE}\n"),
        (".git-credentials", f"https://me:{VALUE}@example.test\n"),
        (".aws/credentials", f"[default]\naws_secret_access_key = {VALUE}\n"),
        ("credentials.json", json.dumps({"port": 1, "web": {"client_secret": VALUE, "type": "web"}})),
        ("config/secrets.yml", f"production:\n  weather: {VALUE}\n"),
        ("config/master.key", f"{VALUE}\n"),
        ("infra/prod.tfvars", f'db_password = "{VALUE}"\n'),
    ],
)
def test_a_value_from_a_secret_file_goes_wherever_it_stands(repo, path, content):
    text = f"./deploy {VALUE} && echo x{VALUE}y"
    assert redact(text) == text
    put(repo, path, content)
    assert redact(text) == f"./deploy {MARK} && echo x{MARK}y"


def test_harmless_settings_and_templates_stay(repo):
    put(repo, ".env.example", f"WEATHER={VALUE}")
    put(repo, "locales/de/auth.json", '{"password": "Kennwort", "resetPassword": "Neues Kennwort"}')
    put(repo, ".env", "\n".join(SETTINGS))
    values = [VALUE, "Kennwort", "Neues Kennwort", *(each.partition("=")[2] for each in SETTINGS[:-1])]
    assert [redact(f"see {value}", by_looks=False) for value in values] == [f"see {value}" for value in values]


def test_an_encoded_value_goes_and_a_short_word_only_where_it_stands_alone(repo):
    put(repo, ".env", "A_PASSWORD='p@ss w\"ö1'\nB_PASSWORD=sesame\nC_PASSWORD=ACTED]\nCARD_PIN=481516")
    for text in ('p@ss w"ö1', "p%40ss%20w%22%C3%B61", 'p@ss w\\"\\u00f61', "sesame", "481516"):
        assert redact(f"got {text}.") == f"got {MARK}."
    assert redact("sesames 14815162") == "sesames 14815162"
    assert json.loads(redact(json.dumps({"a": 481516, "b": 'p@ss w"ö1'}))) == {"a": MARK, "b": MARK}


def test_every_line_of_a_key_file_goes(repo):
    lines = ["".join(random.Random(seed).choices(string.ascii_letters, k=64)) for seed in range(3)]
    put(repo, "deploy.pem", "\n".join([f"-----BEGIN {'PRIVATE'} KEY-----", *lines, "-----END"]))
    assert redact(f"line 3: {lines[1]}") == f"line 3: {MARK}"


def test_a_worktree_knows_the_main_checkouts_values_and_a_pipe_is_not_opened(repo, tmp_path):
    git(repo, "worktree", "add", "-q", str(tmp_path / "side"))
    (repo / ".env").write_text(f"WEATHER={VALUE}")
    os.mkfifo(tmp_path / "side/.env")
    watch_secrets(find_project(tmp_path / "side"))
    assert redact(VALUE) == MARK


def test_a_password_that_is_one_of_our_codes_damages_no_record(scope, repo):
    put(repo, ".env", "DB_PASSWORD=closed")
    saved = scope.store.episodes.save(
        Episode(project=scope.project.id, root="/", source="tool", state="closed", task="try closed")
    )
    stored = scope.store.episodes.get(saved.id)
    assert (stored.state, stored.task) == ("closed", f"try {MARK}")


@pytest.mark.parametrize("letters", [string.hexdigits[:16], string.ascii_letters + string.digits + "-_"])
def test_generated_values_look_random(letters):
    choices = random.Random(1).choices
    assert all(looks_random(f"RUN={''.join(choices(letters, k=32))} make") for _ in range(200))
    assert looks_random(str(uuid.UUID(int=0))) and looks_random("git show 3f78685") and looks_random("x7#Kp2!vQ9")


def test_commands_and_names_do_not_look_random():
    ordinary = """python3.11 x86_64-unknown-linux-gnu utf8mb4 id_ed25519 actions/checkout@v4 NODE_OPTIONS PYTHONPATH
    %Y%m%dT%H%M%S getElementById XMLHttpRequest 20240101120000_add_orders.sql --max-old-space-size=4096 sha256sum
    libssl-dev tsconfig.json psycopg2-binary DJANGO_SETTINGS_MODULE LD_LIBRARY_PATH kubectl CGO_ENABLED=0 127.0.0.1:8080
    PYTHONDONTWRITEBYTECODE RUSTFLAGS pyproject.toml golangci-lint GOFLAGS=-mod=mod test_e2e_i18n win32com"""
    assert [word for word in ordinary.split() if looks_random(word)] == []
