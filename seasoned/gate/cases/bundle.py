"""Cases as one file, to give to a teammate or to CI: a zip of their description and one git pack."""

import json
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import Annotated, Literal

from pydantic import AfterValidator, Field, ValidationError

from seasoned.base.errors import SeasonedError
from seasoned.base.git import end
from seasoned.checks.sandbox.snapshots import Outgoing, Snapshots
from seasoned.checks.verify import refuse_oversized
from seasoned.gate.cases.task_text import MAX_TASK_CHARS
from seasoned.memory.portable import without_local_paths
from seasoned.memory.store.record_base import Value, first_fault, new_id
from seasoned.memory.store.records import Case, Check
from seasoned.memory.store.store import Scope

CASES, PACK = "cases.json", "snapshots.pack"
MAX_DESCRIPTION_BYTES = 20 * 2**20
MAX_LISTING_BYTES = 64 * 2**20  # of one snapshot's file names


def _inside(path: str) -> str:
    parts = PurePosixPath(path.replace("\\", "/").lower()).parts
    if "\0" in path or {"/", "//", "..", ".git"} & set(parts):
        raise ValueError("a path leads out of the project's files")
    return path


def _confined(check: Check) -> Check:
    _inside(check.cwd)
    _inside(check.file)
    refuse_oversized([check])
    return check


ObjectId = Annotated[str, Field(pattern="^([0-9a-f]{40}|[0-9a-f]{64})$")]


class SharedCase(Value):
    id: str = Field(pattern="^[0-9a-f]{12}$")
    task: str = Field(min_length=1, max_length=2 * MAX_TASK_CHARS)
    start: ObjectId
    end: ObjectId | None
    overlay: list[Annotated[str, Field(min_length=1), AfterValidator(_inside)]]
    checks: list[Annotated[Check, AfterValidator(_confined)]]
    rubric: list[str]
    commit: ObjectId | None
    held_out: bool


class BundleContents(Value):
    format: Literal[1]
    cases: list[SharedCase]


def export_cases(scope: Scope, cases: list[Case], file: Path) -> dict[str, str]:
    """Write the cases that may leave the machine. Returns the reason for each other case, by id."""
    if file.exists() and not _is_bundle(file):
        raise SeasonedError(f"{file} exists, and is not a bundle of cases. Give another name.")
    outgoing, shared, staying = Outgoing(scope.project), [], {}
    for case in cases:
        try:
            shared.append(_shared(scope, case, outgoing))
        except SeasonedError as error:
            staying[case.id] = str(error)
    if shared:
        members = {
            CASES: BundleContents(format=1, cases=shared).model_dump_json(indent=1).encode(),
            PACK: outgoing.pack(_trees(shared)),
        }
        file.parent.mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(file, "w") as bundle:
            for name, data in members.items():
                bundle.writestr(zipfile.ZipInfo(name), data)  # with no date, so that git sees no change in a second one
    return staying


def import_cases(scope: Scope, file: Path) -> list[Case]:
    """Import a bundle, and return the new cases. Nothing in it is run, and no name in it becomes a path."""
    snapshots, cap = Snapshots(scope.project), scope.settings.storage.snapshot_mb * 2**20
    try:
        with zipfile.ZipFile(file) as bundle:
            description = _member(bundle, CASES, MAX_DESCRIPTION_BYTES).decode("utf-8-sig")
            shared = BundleContents.model_validate_json(description).cases
            snapshots.unpack(_member(bundle, PACK, cap))
        for tree in _trees(shared):
            snapshots.keep(tree)
            _refuse_huge(snapshots, tree, cap)
    except ValidationError as error:
        raise _unusable(file, first_fault(error)) from None
    except UnicodeDecodeError:
        raise _unusable(file, f"{CASES} is not UTF-8 text") from None
    except (zipfile.BadZipFile, zlib.error, KeyError, EOFError, RuntimeError, SeasonedError) as error:
        raise _unusable(file, str(error)) from None
    store, project, added = scope.store, scope.project, []
    with store.transaction():
        known = set(map(_identity, store.cases.having(project=project.id)))
        for each in shared:
            case = Case(**dict(each), project=project.id, root=project.root, origin="imported")
            twin = store.cases.get(case.id)
            if _identity(case) not in known and not (twin and (twin.project, twin.start) == (project.id, case.start)):
                case.id = new_id() if twin else case.id
                known.add(_identity(case))
                added.append(store.cases.save(case))
    return added


def _shared(scope: Scope, case: Case, outgoing: Outgoing) -> SharedCase:
    if case.episode and any(step.kind == "mcp" for step in scope.store.steps(case.episode)):
        raise SeasonedError("It needs the recorded answers of other MCP servers, and no transcript is exported.")
    if any(without_local_paths(scope, check.run) != check.run for check in case.checks):
        raise SeasonedError("Its check names a path of this machine, so it would not run elsewhere.")
    for tree in filter(None, (case.start, case.end)):
        outgoing.scan(tree)
    task, *rubric = (without_local_paths(scope, text) for text in [case.task, *case.rubric])
    fields = case.model_dump(include=set(SharedCase.model_fields))
    try:
        return SharedCase.model_validate(fields | {"task": task, "rubric": rubric})
    except ValidationError as error:
        raise SeasonedError(f"No import would accept it: {first_fault(error)}.") from None


def _trees(cases: list[SharedCase]) -> list[str]:
    return sorted({tree for case in cases for tree in (case.start, case.end) if tree})


def _identity(case: Case) -> str:
    return json.dumps(case.model_dump(include={"task", "start", "checks"}))


def _is_bundle(file: Path) -> bool:
    if not zipfile.is_zipfile(file):
        return False
    with zipfile.ZipFile(file) as bundle:
        return set(bundle.namelist()) == {CASES, PACK}


def _member(bundle: zipfile.ZipFile, name: str, limit: int) -> bytes:
    with bundle.open(name) as member:
        if bundle.getinfo(name).file_size > limit:
            raise SeasonedError(f"{name} is over the limit of {limit // 2**20:,} MB")
        return member.read(limit)


def _refuse_huge(snapshots: Snapshots, tree: str, cap: int) -> None:
    """Refuse a snapshot over the size limit. Nested trees can stand for billions of files, so the listing is cut."""
    lister = snapshots.git.start("ls-tree", "-r", "-t", "-z", "--long", tree)
    assert lister.stdout
    listing = lister.stdout.read(MAX_LISTING_BYTES)
    end(lister)
    if len(listing) == MAX_LISTING_BYTES:
        raise SeasonedError("a snapshot holds too many files")
    sizes = (entry.partition(b"\t")[0].split()[-1] for entry in listing.split(b"\0") if entry)
    if sum(int(size) for size in sizes if size.isdigit()) > cap:
        raise SeasonedError("a snapshot is larger than `storage.snapshot_mb`")


def _unusable(file: Path, cause: str) -> SeasonedError:
    remedy = "Nothing was imported. Make it again with `seasoned cases export`."
    return SeasonedError(f"Cannot import {file}: {cause[:300].rstrip('.')}. {remedy}")
