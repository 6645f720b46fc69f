"""`seasoned cases export` and `import`."""

import json
import zipfile

import pytest

from seasoned.checks.sandbox import sandbox
from seasoned.checks.sandbox.snapshots import Snapshots, pack_unscanned
from seasoned.gate.cases import bundle as bundles
from seasoned.gate.cases.known_checks import known_checks
from seasoned.gate.replay.arms import Arm
from seasoned.gate.replay.external_agents import CommandAgent
from seasoned.memory.store.records import Check
from seasoned.memory.store.store import Scope
from tests.support.product import configure
from tests.support.replays import FIX, make_case, need_sandbox, replay, tracker_case
from tests.support.repos import write_files

KEY = "ghp_" + "a1B2c3D4e5" * 4


@pytest.fixture
def file(tmp_path):
    return tmp_path / "cases.zip"


def test_cases_travel_and_replay_in_another_home(cli, scope, repo, file, become_teammate):
    write_files(repo, {"notes.txt": "Not committed."})
    case = make_case(scope, f"Repair {repo}/calc.py", held_out=True, checks=[Check(run="python3 -m unittest x")])
    make_case(scope)
    (repo / "notes.txt").unlink()
    cli("cases", "export", file)
    written = file.read_bytes()
    cli("cases", "export", file)
    assert file.read_bytes() == written and str(repo).encode() not in written
    assert cli("cases", "import", file, "--json").json == []

    theirs = become_teammate()
    assert len(cli("cases", "import", file, "--json").json) == 2
    assert cli("cases", "import", file, "--json").json == []
    first, second = theirs.store.cases.find("origin = 'imported'")
    assert (first.id, first.task, first.held_out) == (case.id, "Repair ./calc.py", True)
    assert not any("unittest x" in line for line in known_checks(theirs))
    agent = CommandAgent(f"test -f notes.txt && {FIX}", theirs.project.root)
    assert replay(theirs, second, Arm.empty(), agent=agent)[0].passed


def test_a_case_with_a_secret_or_a_transcript_stays(cli, scope, repo, file):
    clean, recorded = make_case(scope), tracker_case(scope)
    write_files(repo, {"settings.py": f"TOKEN = '{KEY}'\n"})
    leaky = make_case(scope)
    result = cli("cases", "export", file, "--json", status=1).json
    assert (result["exported"], list(result["left_out"])) == ([clean.id], [recorded.id, leaky.id])
    assert "settings.py" in result["left_out"][leaky.id]
    assert "not a bundle" in cli("cases", "export", repo / "calc.py", status=1).err


def test_an_imported_check_is_neither_waived_nor_trusted(cli, scope, file, tmp_path, become_teammate, monkeypatch):
    command = f"touch {tmp_path}/escaped"
    make_case(scope, checks=[Check(run=command)])
    cli("cases", "export", file)
    root = become_teammate().project.root
    configure(sandbox={"waive": True})
    cli("trust", command)
    cli("cases", "import", file)
    monkeypatch.setattr(sandbox, "bubblewrap_fault", lambda program: "cannot start on this machine")
    assert cli("cases", "rerun", "--json", status=1).json[0]["sound"] is None
    write_files(tmp_path, {"skill/SKILL.md": "Do it."})
    assert "sandbox cannot start" in cli("test", tmp_path / "skill", "--agent-command", "true", status=3).err
    assert not (tmp_path / "escaped").exists() and Scope.open(root).store.trials.count("1") == 0


def test_a_hostile_bundle_writes_nothing(cli, scope, file, tmp_path, become_teammate, monkeypatch):
    make_case(scope)
    cli("cases", "export", file)
    with zipfile.ZipFile(file) as bundle:
        [case], pack = json.loads(bundle.read("cases.json"))["cases"], bundle.read("snapshots.pack")
    snapshots = Snapshots(scope.project)
    blob = snapshots.git.line("hash-object", "-w", "--stdin", stdin=b"planted")

    def nested(*levels):
        inner, mode = blob, b"100644"
        for names in levels:
            entries = b"".join(mode + b" " + name + b"\0" + bytes.fromhex(inner) for name in names)
            inner, mode = (
                snapshots.git.line("hash-object", "-w", "-ttree", "--literally", "--stdin", stdin=entries),
                b"40000",
            )
        return {"start": inner}, pack_unscanned(snapshots, [inner])

    hostile = [
        nested([b"planted"], [b".."]),
        nested([b"config"], [b".git"]),
        nested(*[[b"a", b"b", b"c", b"d"]] * 20),
        ({"overlay": ["../planted"]}, pack),
        ({"checks": [{"run": "true", "cwd": "/etc"}]}, pack),
        ({"start": "../../planted"}, pack),
        ({"start": "0" * 40}, pack),
        ({"origin": "person"}, pack),
        ({}, b"../../planted\n" + pack.partition(b"\n")[2]),
        ({}, pack[:-30]),
    ]
    theirs = become_teammate()
    monkeypatch.setattr(bundles, "MAX_LISTING_BYTES", 2**20)
    for fields, data in hostile:
        with zipfile.ZipFile(file, "w") as bundle:
            bundle.writestr("cases.json", json.dumps({"format": 1, "cases": [case | fields]}))
            bundle.writestr("snapshots.pack", data)
            bundle.writestr("../planted", "planted")
        assert "Nothing was imported" in cli("cases", "import", file, status=1).err
    file.write_text("no zip")
    assert "Nothing was imported" in cli("cases", "import", file, status=1).err
    assert theirs.store.cases.count("1") == 0 and list(tmp_path.rglob("planted")) == []


def test_export_makes_its_folder_and_takes_no_id_for_the_file(cli, scope, repo):
    case = make_case(scope)
    assert "The file comes first" in cli("cases", "export", case.id[:4], status=2).err
    cli("cases", "export", "new/folder/cases.zip")
    assert zipfile.is_zipfile(repo / "new/folder/cases.zip") and not (repo / case.id[:4]).exists()


def test_a_description_with_a_byte_order_mark_is_read(cli, scope, file, tmp_path):
    make_case(scope)
    cli("cases", "export", file)
    scope.store.cases.delete("1")
    with zipfile.ZipFile(file) as plain, zipfile.ZipFile(tmp_path / "marked.zip", "w") as marked:
        marked.writestr(bundles.CASES, b"\xef\xbb\xbf" + plain.read(bundles.CASES))
        marked.writestr(bundles.PACK, plain.read(bundles.PACK))
    assert len(cli("cases", "import", tmp_path / "marked.zip", "--json").json) == 1


def test_a_case_is_added_once_and_a_missing_script_is_named(cli, scope):
    need_sandbox()
    adding = ("cases", "add", "--task", "Fix add", "--check", "python3 chek.py")
    assert "There is no chek.py" in cli(*adding).err
    assert "Nothing was added" in cli(*adding).out and scope.store.cases.count("1") == 1
