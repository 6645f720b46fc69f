"""A history that puts one text into every field that the dashboard shows."""

import time
from pathlib import Path
from urllib.parse import urlencode

from seasoned.gate import inbox
from seasoned.history.importer import catch_up
from seasoned.memory.releases import release_candidate
from seasoned.memory.store.citations import cite
from seasoned.memory.store.reading import mark_read
from seasoned.memory.store.records import (
    Case,
    Check,
    CheckResult,
    Citation,
    DecisionRecord,
    Step,
    StoredProbe,
    StoredSubtask,
    StoredTrial,
)
from seasoned.memory.store.trigger import Trigger
from tests.support.product import seed
from tests.support.records import candidate, episode

LISTS = ["/", "/library", "/releases", "/decisions", "/review", "/episodes"]


def decide(scope, proposed, cases, **fields):
    """`cases` maps a task to (results without, results with). The first case is the target, and was fixed."""
    store, project = scope.store, scope.project.id
    record = DecisionRecord(project=project, candidate=proposed.id, subject=proposed.subject, outcome="ask", reason="")
    for task, arms in cases.items():
        case = store.cases.save(Case(project=project, root=scope.project.root, origin="person", task=task, start="0"))
        (record.guards if record.targets else record.targets).append(case.id)
        for arm, results, ids in zip(("old", "new"), arms, (record.trials_without, record.trials_with), strict=True):
            for number, passed in enumerate(results, 1):
                said = f"{task}, {arm} run {number}"
                trial = StoredTrial(project=project, case_id=case.id, arm=arm, passed=passed, steps=number)
                trial.evidence = trial.final_message = trial.diff = said
                trial.loaded, trial.transcript = [said], [Step(kind="shell", input=said, output=said)]
                ids.append(store.trials.save(trial).id)
    return store.decisions.save(record.model_copy(update={"fixed": record.targets} | fields))


def probe(scope, situation, without, with_it, came_next):
    """The ids of two probes at one target: a wrong action without the lesson, and a right one with it."""
    about = dict.fromkeys(("paid_by", "subject", "prompt", "conversation", "moment", "situation"), situation)
    about |= {"project": scope.project.id, "role": "target", "recorded": came_next, "grader": "judge"}
    return [
        scope.store.probes.save(StoredProbe(**about, with_lesson=right, passed=right, action=action)).id
        for right, action in ((False, without), (True, with_it))
    ]


def later(scope, conversation, prompt="Add a page", *, is_read=True, **fields):
    """A conversation that the hooks have just recorded."""
    work = episode(scope, prompt, [{"kind": "prompt", "input": prompt}], session=conversation, **fields)
    if is_read:
        mark_read(scope.store, scope.project.id, {conversation: (work.created, time.time())})
    return work


def cite_at(scope, lesson, work, kind="said", text="again!"):
    place = {"conversation": work.session, "time": work.created}
    cite(scope.store, [Citation(project=scope.project.id, lesson=lesson, kind=kind, text=text, **place)])


def fill(scope, text):
    """Returns the path of every page, and each of them shows the text."""
    folder = Path(scope.project.root, ".agents/skills/own")
    folder.mkdir(parents=True)
    (folder / "SKILL.md").write_text(f"---\nname: own\ndescription: |\n  {text}\n---\n{text}\n")
    work = episode(
        scope,
        text,
        [{"kind": "mcp", "tool": text, "input": text, "output": text, "failed": True}],
        **dict.fromkeys(("summary", "lesson", "host", "loss"), text),
        verdict="passed",
        basis="checked",
        shown=[text],
        plan=[StoredSubtask(description=text, goal=text)],
        checks=[CheckResult(check=Check(run=text), verdict="passed", evidence=text, warnings=[text])],
    )
    told = {"episodes": [work.id], "rationale": text, "symptoms": [text], "reason": f"`{text}` {text}"}
    learned = candidate(scope, "learned", text, **told)
    shown = {"reason": text, "diff": text, "subject": text, "probes": probe(scope, text, text, text, text)}
    decision = decide(scope, learned, {text: ([False, None], [True, True])}, **shown)
    release = release_candidate(scope.store, learned, "replayed")
    seed(scope, text, "tip", text, text, triggers=[Trigger(at="after", command=text, error=text)])
    candidate(scope, "doubtful", text, state="quarantined", **told)
    candidate(scope, "plain", text, reason_code="yours-to-keep")
    inbox.reject(scope, candidate(scope, "unwanted", text), text)
    said = later(scope, "talk", text, shown=["learned"])
    for name in ("learned", "doubtful", "plain"):
        cite_at(scope, name, said, text=text)
    catch_up(scope)
    quoting = ["/repeats", "/review/remaining", f"/conversation?id=talk&at={said.created}&kind=said"]
    entries = [f"/library/entry?{urlencode({'name': name})}" for name in ("own", "learned", text)]
    return [*LISTS, *quoting, *entries, f"/releases/{release.id}", f"/decisions/{decision.id}", f"/episodes/{work.id}"]
