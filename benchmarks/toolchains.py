"""Whether what passes in a checkout passes in the sandbox, for a small project of each toolchain on the PATH.

Each project is set up in an empty home folder, which needs the network. Its check is then run in the checkout, in
each kind of workspace, and in the sandbox again with a bug put in, where it must fail.
"""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import parser_for, scratch_home, seconds
from seasoned.base.paths import find_project
from seasoned.base.snapshot import take_snapshot
from seasoned.checks.run import CheckRunner
from seasoned.memory.store.records import Check, CheckResult
from seasoned.memory.store.settings import SandboxSettings, Settings

MAVEN_CENTRAL = "https://repo.maven.apache.org/maven2"
RIGHT, WRONG = "a + b", "a - b"
IGNORED = "node_modules\n.venv\ntarget\nbuild\n.gradle\nbin\nobj\n__pycache__\n.pytest_cache\n"


@dataclass(frozen=True)
class Sample:
    program: str
    files: dict[str, str]
    setup: str
    check: str


PYTHON = {
    "src/calc/__init__.py": "def add(a, b):\n    return a + b\n",
    "tests/test_calc.py": "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n",
}
PYPROJECT = """[project]
name = "calc"
version = "1"
requires-python = ">=3.11"
dependencies = ["pytest"]
[build-system]
requires = ["{}"]
build-backend = "{}"
"""
NODE = {
    "package.json": json.dumps({"type": "module", "scripts": {"test": "node --test"}}),
    "calc.js": "export const add = (a, b) => a + b\n",
    "calc.test.js": """import assert from 'node:assert'
import { test } from 'node:test'
import isNumber from 'is-number'
import { add } from './calc.js'
test('add', () => assert(isNumber(add(1, 2)) && add(1, 2) === 3))
""",
}
JAVA = {
    "src/main/java/Calc.java": "public class Calc { static int add(int a, int b) { return a + b; } }\n",
    "src/test/java/CalcTest.java": """public class CalcTest {
    @org.junit.jupiter.api.Test void adds() { org.junit.jupiter.api.Assertions.assertEquals(3, Calc.add(1, 2)); }
}
""",
}
POM = """<project><modelVersion>4.0.0</modelVersion>
<groupId>sample</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.source>11</maven.compiler.source><maven.compiler.target>11</maven.compiler.target></properties>
<dependencies><dependency>
<groupId>org.junit.jupiter</groupId><artifactId>junit-jupiter</artifactId><version>5.12.2</version>
</dependency></dependencies>
<build><plugins>
<plugin><artifactId>maven-resources-plugin</artifactId><version>3.3.1</version></plugin>
<plugin><artifactId>maven-compiler-plugin</artifactId><version>3.13.0</version></plugin>
<plugin><artifactId>maven-surefire-plugin</artifactId><version>3.5.4</version></plugin>
</plugins></build></project>
"""
MIRROR = "<settings><mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{}</url></mirror></mirrors></settings>"
GRADLE = """plugins {{ id 'java' }}
repositories {{ maven {{ url = '{}'; allowInsecureProtocol = true }} }}
dependencies {{
    testImplementation 'org.junit.jupiter:junit-jupiter:5.12.2'
    testRuntimeOnly 'org.junit.platform:junit-platform-launcher:1.12.2'
}}
test {{ useJUnitPlatform() }}
"""
GO_TEST = """package calc

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestAdd(t *testing.T) {
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	if _, err := http.Get(server.URL); err != nil || Add(1, 2) != 3 {
		t.Fatal(err, Add(1, 2))
	}
}
"""
# The package comes from a folder that is then removed, so that only NuGet's cache has it.
DOTNET_SETUP = """set -e
mkdir ~/feed; dotnet new nugetconfig -o ~; dotnet nuget remove source nuget --configfile ~/nuget.config
dotnet new classlib -o ~/Greeting; dotnet pack ~/Greeting -o ~/feed
dotnet new console --no-restore -n Calc -o ~/Calc; cp ~/Calc/Calc.csproj .
dotnet add package Greeting --version 1.0.0 --source ~/feed; rm -r ~/feed
"""
MISE_SETUP = """set -e
tool=~/.local/share/mise/installs/node/20.0.0/bin; mkdir -p $tool; cp "$(node -p process.execPath)" $tool
mise trust; mise reshim; npm install is-number
"""


def samples(maven_repository: str = "", gradle_distribution: str = "") -> dict[str, Sample]:
    gradle = JAVA | {"build.gradle": GRADLE.format(maven_repository), "settings.gradle": "rootProject.name = 'calc'"}
    wrapped = gradle_distribution and f"--gradle-distribution-url {gradle_distribution}"
    mise = NODE | {"mise.toml": '[tools]\nnode = "20"\n[env]\nMODE = "test"\n[tasks.test]\nrun = "node --test"\n'}
    rust = "pub fn add(a: i32, b: i32) -> i32 { a + b }\n#[test]\nfn adds() { assert_eq!(add(1, 2), 3); }\n"
    csharp = "int Add(int a, int b) => a + b;\n_ = new Greeting.Class1();\nreturn Add(1, 2) == 3 ? 0 : 1;\n"
    commits = "git init -q ${TMPDIR:-/tmp}/r$$; cd ${TMPDIR:-/tmp}/r$$; git commit --allow-empty -m x; rm -rf $PWD"
    return {
        "uv": Sample(
            "uv",
            PYTHON | {"pyproject.toml": PYPROJECT.format("hatchling", "hatchling.build")},
            "uv sync",
            "uv run pytest",
        ),
        "poetry": Sample(
            "poetry",
            PYTHON | {"pyproject.toml": PYPROJECT.format("poetry-core", "poetry.core.masonry.api")},
            "poetry install",
            "poetry run pytest",
        ),
        "pnpm": Sample("pnpm", NODE, "pnpm add is-number", "pnpm test"),
        "bun": Sample("bun", NODE, "bun add is-number", "bun test"),
        "cargo": Sample(
            "cargo",
            {"Cargo.toml": '[package]\nname = "calc"\nversion = "1.0.0"\nedition = "2021"\n', "src/lib.rs": rust},
            "cargo fetch",
            "cargo test",
        ),
        "go": Sample(
            "go",
            {"calc.go": "package calc\n\nfunc Add(a, b int) int { return a + b }\n", "calc_test.go": GO_TEST},
            "go mod init calc",
            "go test -count=1 ./...",
        ),
        "maven": Sample(
            "mvn",
            JAVA | {"pom.xml": POM},
            f"mkdir -p ~/.m2; echo '{MIRROR.format(maven_repository)}' > ~/.m2/settings.xml",
            "mvn -B test",
        ),
        "gradle": Sample("gradle", gradle, "true", "gradle --no-daemon cleanTest test"),
        "gradlew": Sample(
            "gradle", gradle, f"gradle --no-daemon wrapper {wrapped}", "./gradlew --no-daemon cleanTest test"
        ),
        "mise-task": Sample("mise", mise, MISE_SETUP, "mise run test"),
        "mise-shim": Sample("mise", mise, MISE_SETUP, "node --test"),
        "dotnet": Sample("dotnet", {"Program.cs": csharp}, DOTNET_SETUP, "dotnet run --disable-build-servers"),
        "git": Sample(
            "git",
            {"test.sh": f"set -e; a=1 b=2; test $((a + b)) = 3; {commits}\n"},
            "git config --global user.name Sample; git config --global user.email sample@example.invalid",
            "sh test.sh",
        ),
    }


def in_checkout(line: str, repo: Path) -> None:
    subprocess.run(["bash", "-c", line], cwd=repo, check=True, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def in_sandbox(line: str, repo: Path, *, relocate: bool) -> CheckResult:
    project = find_project(repo)
    runner = CheckRunner(project, Settings(sandbox=SandboxSettings(relocate=relocate)))
    return runner.run(str(take_snapshot(project, requested=True)), [Check(run=line)])[0]


def write(repo: Path, files: dict[str, str]) -> None:
    for name, text in files.items():
        (repo / name).parent.mkdir(parents=True, exist_ok=True)
        (repo / name).write_text(text)


def prove(name: str, sample: Sample, home: Path) -> bool:
    """Print one row, and say whether every verdict was right."""
    os.environ["JAVA_TOOL_OPTIONS"] = f"-Duser.home={home}"  # the JVM ignores HOME
    os.environ["PATH"] = f"{home}/.local/share/mise/shims{os.pathsep}{os.environ['PATH']}"
    write(repo := home / "calc", sample.files | {".gitignore": IGNORED})
    try:
        for line in ("git init -q", sample.setup, sample.check):
            in_checkout(line, repo)
    except subprocess.CalledProcessError as error:
        print(f"{name:<11}does not work in the checkout:\n{(error.stdout + error.stderr)[-1500:]}", flush=True)
        return False
    live = seconds(lambda: in_checkout(sample.check, repo))
    results = [in_sandbox(sample.check, repo, relocate=relocate) for relocate in (False, True)]
    write(repo, {path: text.replace(RIGHT, WRONG) for path, text in sample.files.items() if RIGHT in text})
    results += [in_sandbox(sample.check, repo, relocate=relocate) for relocate in (False, True)]
    print(f"{name:<11}{live:>6.1f} s  " + "".join(f"{r.verdict:>10}{r.seconds:>6.1f} s" for r in results), flush=True)
    expected = ["passed", "passed", "failed", "failed"]
    wrong = [result for result, verdict in zip(results, expected, strict=True) if result.verdict != verdict]
    for result in wrong:
        print(result.evidence[-900:], end="\n\n", file=sys.stderr, flush=True)
    return not wrong


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("names", nargs="*", help=f"some of: {', '.join(samples())}")
    parser.add_argument("--maven-repository", default=MAVEN_CENTRAL, help="where Maven and Gradle download from")
    parser.add_argument("--gradle-distribution", default="", help="the URL of the Gradle zip for the wrapper")
    arguments = parser.parse_args()
    every = samples(arguments.maven_repository, arguments.gradle_distribution)
    if unknown := set(arguments.names) - set(every):
        parser.error(f"There is no sample named {', '.join(unknown)}. Choose from: {', '.join(every)}.")
    if (rustup := Path.home() / ".rustup").is_dir():
        os.environ.setdefault("RUSTUP_HOME", str(rustup))
    columns = ("sandbox", "relocated", "with a bug", "bug, relocated")
    print(f"{'checkout':>19}  " + "".join(f"{column:>18}" for column in columns))
    outcomes = []
    for name in arguments.names or every:
        if not shutil.which(every[name].program):
            print(f"{name:<11}skipped: {every[name].program} is not on the PATH")
            continue
        with scratch_home() as home:
            outcomes.append(prove(name, every[name], home))
    sys.exit(0 if all(outcomes) else 1)


if __name__ == "__main__":
    main()
