"""The records that the store holds: checks, cases, episodes, critiques, memories, trials and decisions."""

import time
from collections.abc import Iterable, Mapping
from typing import Literal, Self

from pydantic import Field, model_validator

from seasoned.memory.store.codes import CandidateReason, EvidenceChoice
from seasoned.memory.store.record_base import Aim, Basis, Evidence, Record, Value, Verdict
from seasoned.memory.store.trigger import Trigger, TriggerMoment

# Why a result is unknown.
InconclusiveReason = Literal[
    "no-sandbox",
    "sandbox",
    "left-out",
    "timeout",
    "stopped",
    "refused",
    "no-tests",
    "masked",
    "cannot-fail",
    "weakened",
]

ClaimedOutcome = Literal["success", "partial", "failure"]
StepKind = Literal["prompt", "correction", "message", "shell", "edit", "read", "mcp", "memory", "other"]

MemoryKind = Literal["principle", "skill", "tip"]
WORDING = ("description", "body", "triggers")  # the fields of a memory that a person may change

Origin = Literal[
    "history",  # a reading found it, or the record shows it as an observed tip
    "reflection",  # a model wrote it from episodes
    "tip",  # to be proven by a rerun
    "lesson",  # an agent reported it with an outcome
    "correction",  # an agent restated the user's rule
    "person",
    "teammate",  # an export that came in through git
    "watch",  # a change to a memory in use
]
FoundAs = Literal["", "rule", "instruction", "failure", "fact", "procedure"]
# The user said it, its error came, its command or file was used, or the user said the opposite.
CitationKind = Literal["said", "failed", "used", "opposed"]

GateOutcome = Literal["release", "reject", "wait", "quarantine", "ask"]
JUDGING_FACT = "judging:"  # and then a trial's `paid_by`: what judging has cost it


class Check(Value):
    """A command that must exit 0, or a file that must exist and contain a text. Paths are relative to the project."""

    run: str = ""
    cwd: str = ""
    file: str = ""
    contains: str = ""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.run.strip()) == bool(self.file) or (self.contains and not self.file):
            raise ValueError('a check is either {"run": COMMAND} or {"file": PATH, "contains": TEXT}')
        return self

    def __str__(self) -> str:
        if self.run:
            return f"`{self.run}`" + (f" in {self.cwd}" if self.cwd else "")
        return f"{self.file} contains {self.contains!r}" if self.contains else f"{self.file} exists"


class CheckResult(Value):
    check: Check
    verdict: Verdict
    evidence: str  # the end of the output, or why the check could not run
    exit_code: int | None = None
    warnings: list[str] = []  # reasons why a pass may prove nothing
    doubt: InconclusiveReason | None = None
    vacuous: bool = False  # it cannot fail, so it counts towards no verdict
    seconds: float = 0.0
    live: bool = False  # it ran in the checkout itself, being trusted
    snapshot: str | None = None  # the tree that was checked


class Case(Record):
    root: str  # the checkout that lends its path and its ignored dependencies
    origin: Literal["episode", "git", "person", "imported"]
    task: str
    start: str  # a snapshot that already includes the overlay
    end: str | None = None  # a snapshot known to pass
    overlay: list[str] = []  # test files, put back as they are in `start` before a replay is graded
    checks: list[Check] = []
    rubric: list[str] = []  # what a judge looks for, where there is no check
    episode: str | None = None
    commit: str | None = None
    held_out: bool = False  # used for reporting only, never for learning
    state: Literal["active", "retired"] = "active"
    reason: str = ""  # why it was retired


class Review(Record):
    """The reviewer's judgement of one episode, whose id it shares."""

    verdict: Verdict
    reason: str
    cited: list[int] = []  # steps, numbered as in the episode's digest
    steps: int  # how many the episode had then


class Step(Value):
    """One thing that the user said ("prompt", "correction"), or that the agent said ("message") or did.

    A "memory" step is a call to our own tools or the host's skill tool; "mcp" is a call to any other server.
    """

    kind: StepKind
    tool: str = ""  # the host's name for it; "mcp__SERVER__TOOL" for MCP tools
    input: str = ""  # the words, the command line, the file's path, or else the arguments as JSON
    output: str = ""
    exit_code: int | None = None
    failed: bool = False
    unsandboxed: bool = False  # the agent asked to run it outside its host's sandbox
    cwd: str = ""  # relative to the project's root
    snapshot: str | None = None  # the tree when a prompt or a correction was given
    time: float = Field(default_factory=time.time)

    @classmethod
    def from_event(cls, event: Mapping[str, object]) -> "Step":
        """The step that an event describes. An event that an older hook spooled may lack some fields."""
        return cls.model_validate({field: event[field] for field in cls.model_fields if field in event})


class ToldStep(Step):
    """A step of which the record holds a transcript's excerpt already."""

    row: int


class StoredSubtask(Value):
    description: str
    goal: str
    state: Literal["pending", "passed", "failed"] = "pending"
    failures: int = 0
    checks: list[CheckResult] = []


class Episode(Record):
    root: str  # the checkout in which the work was done
    source: Literal["hook", "tool", "import", "remote"]
    task: str = ""
    host: str = ""
    session: str = ""
    model: str = ""
    state: Literal["open", "closed"] = "open"
    updated: float = Field(default_factory=time.time)
    taken_in: float = 0  # when its latest steps were stored, which for an import is long after they happened

    outcome: ClaimedOutcome | None = None  # what the agent claimed
    summary: str = ""
    lesson: str = ""
    verdict: Verdict = "unknown"
    basis: Basis = "claimed"
    checks: list[CheckResult] = []  # the latest result of each check that we ran
    plan: list[StoredSubtask] = []
    corrected: bool = False
    edited: bool | None = None  # whether the project's files changed; None until the worker has looked

    shown: list[str] = []  # names of memories put before the agent
    loaded: list[str] = []  # names of skills that it read
    start_snapshot: str | None = None
    end_snapshot: str | None = None
    loss: str = ""  # why it did not become a case: a `NoCaseReason`


def actions(steps: Iterable[Step]) -> list[Step]:
    return [step for step in steps if step.kind in ("shell", "edit", "read", "mcp", "other")]


class Critique(Record):
    """What went wrong in one episode, whose id it shares."""

    labels: list[str] = []  # the procedures that a reading found it to be a task of
    symptoms: list[str] = []
    account: str = ""  # a model's, on episodes from before the reading
    stumbles: list[str] = []  # the commands and tools that failed, such as "make test"


class Query(Record):
    """One version of a diagnosis: read-only SQL whose rows are (symptom, trigger, episode)."""

    name: str
    version: int
    sql: str
    origin: Literal["built-in", "model"]


class ProposalAttempt(Record):
    """One attempt to write about a subject, such as a label or a skill. It keeps the proposer from repeating work."""

    subject: str
    evidence: list[str] = []  # episodes, including those left for the gate
    candidate: str | None = None  # none: the model's answer was of no use


class Citation(Record):
    """One place in the history that shows a lesson. Its text comes from the record, never from a model."""

    lesson: str  # the name of its memory or candidate
    conversation: str
    time: float
    kind: CitationKind
    rank: int = 0  # the reader cites the clearest first
    text: str  # the user's words, a command or file, or a failed call with its error on the last line

    @property
    def quotation(self) -> str:
        return self.text.rpartition("\n")[2] if self.kind == "failed" else self.text


class Firing(Record):
    """One time that a memory's trigger stopped an agent. At a finish, it is overridden if it stays due."""

    memory: str  # its name
    before: TriggerMoment
    subject: str = ""  # the line or the paths that the agent insisted on, or what was missing at the finish
    host: str = ""
    session: str = ""
    outcome: Literal["", "complied", "overrode"] = ""  # empty until the agent has acted


class Memory(Value):
    """`description` is a skill's "use when", a principle's dilemma or a tip's standing note (which may be empty).

    `body` is the skill's Markdown without front matter, the principle's strategy, or the tip's advice.
    """

    name: str
    kind: MemoryKind
    description: str
    body: str
    triggers: list[Trigger] = []
    files: list[str] = Field(default=[], repr=False)  # the project's files on which it depends
    reference: str = Field(default="", repr=False)  # a skill's bundled reference.md
    sources: list[str] = []  # episodes

    @property
    def after_call(self) -> Trigger | None:
        """The trigger that makes it a tip for a call."""
        return next((each for each in self.triggers if each.at == "after"), None)

    @property
    def stopping(self) -> list[Trigger]:
        return [each for each in self.triggers if each.stops]

    def as_written(self) -> "Memory":
        """A copy without what a release adds."""
        return Memory.model_validate(self.model_dump(include=set(Memory.model_fields)))

    def without_stops(self) -> Self:
        return self.model_copy(update={"triggers": [each for each in self.triggers if not each.stops]})

    def says_the_same(self, other: "Memory") -> bool:
        return all(getattr(self, key) == getattr(other, key) for key in ("kind", "reference", *WORDING))


class LiveMemory(Record, Memory):
    """A released memory. Only the release line adds, rewords or removes one."""

    evidence: Evidence
    release: str = ""
    model: str = ""  # the model with which it was proven
    verified: float | None = None
    old_evidence: bool = False  # the model has changed since
    pinned: bool = False  # learning leaves it alone
    quiet: bool = False  # its triggers do not stop the agent

    @property
    def stops_the_agent(self) -> bool:
        """Any change of the text or the triggers that no person made or approved has another label."""
        return bool(self.stopping) and self.evidence == "approved" and not self.quiet


class Rerun(Value):
    """The commands that would prove a tip."""

    failing: str
    working: str
    prepare: str = ""
    cwd: str = ""
    root: str
    snapshots: list[str] = []  # none: try today's tree


class Candidate(Record):
    """One proposed change: `memory` comes in, and the memories named in `replaces` go."""

    action: Literal["add", "edit", "rewrite", "merge", "retire"] = "add"
    memory: Memory | None = None
    replaces: list[str] = []
    origin: Origin
    aim: Aim = "fix"
    rationale: str = ""
    episodes: list[str] = []  # those that it was written from
    symptoms: list[str] = []  # those that it means to remove
    labels: list[str] = []  # the kinds of subtask that it serves
    rerun: Rerun | None = None
    everywhere: bool = False  # it is released for all of the user's projects
    file: str = ""  # someone's own SKILL.md that it would change; offered as a diff, never written
    found_as: FoundAs = ""  # empty unless it was found in the history
    rank: float | None = None  # among those that were; the lowest is the best
    personal: bool = False  # it is about this person or machine, so they may want it in all their projects
    # "new" and "waiting" are with the gate; "review" and "quarantined" are with a person.
    state: Literal["new", "waiting", "review", "quarantined", "released", "rejected"] = "new"
    reason: str = ""  # why it is in that state, for a person to read
    reason_code: CandidateReason = ""
    tried: str = ""  # the circumstances in which it was left waiting; it is taken up again when they change
    first_body: str = ""  # what it said before a person reworded it
    before_rejection: dict[str, str] = {}  # the state, reason and code that a person's rejection replaced

    @property
    def subject(self) -> str:
        return self.memory.name if self.memory else ", ".join(self.replaces)

    @property
    def is_about_a_trigger(self) -> bool:
        """Whether it gives a lesson in use a trigger, or takes one away. The lesson stays either way."""
        return (self.origin, self.action) == ("watch", "edit")

    def rejected_by_a_person(self, reason: str) -> dict[str, object]:
        """The fields that change then. They note those that they replace, so that the rejection can be undone."""
        before = self.model_dump(include={"state", "reason", "reason_code"})
        return {"state": "rejected", "reason": reason, "reason_code": "rejected-by-person", "before_rejection": before}


class MemoryChange(Value):
    before: LiveMemory | None
    after: LiveMemory | None

    @property
    def subject(self) -> LiveMemory:
        memory = self.after or self.before
        assert memory, "a change has at least one side"
        return memory


class Release(Record):
    summary: str
    evidence: Evidence
    changes: list[MemoryChange]
    candidate: str | None = None
    undoes: str | None = None


class StoredTrial(Record):
    """One replay of a case. `arm` fingerprints the agent, the model and the memory that the case could see."""

    case_id: str
    arm: str
    passed: bool | None
    steps: int
    evidence: str = ""  # the check's output, or why the run is no evidence
    finished: bool = True  # a finished run of a rubric case has no `passed`: a judge compares it
    paid_by: str = ""  # the candidate, or the command, for which it was run
    shown: list[str] = []
    loaded: list[str] = []
    changed: list[str] = []  # files
    diff: str = ""
    final_message: str = ""
    transcript: list[Step] = []
    tokens: int = 0
    usd: float = 0.0


class StoredProbe(Record):
    """What a model would still do at a recorded moment, and its grade. `passed` is None until it is graded."""

    paid_by: str  # the candidate or the memory that was probed
    subject: str  # the lesson's name
    prompt: str  # a fingerprint of the model and of all that it was shown
    conversation: str
    moment: str
    role: Literal["target", "guard"]
    situation: str  # the user's last words before the moment
    recorded: str  # what really came next
    with_lesson: bool
    action: str
    passed: bool | None
    grader: Literal["trigger", "record", "judge", "none"]
    fault: Literal["", "oversteps", "needless"] = ""
    input_tokens: int = 0  # its judging included, as in `tokens` and `usd`
    tokens: int = 0
    usd: float = 0.0


class DecisionRecord(Record):
    candidate: str
    subject: str  # the memory's name
    outcome: GateOutcome
    reason: str
    evidence: Evidence | None = None  # the label that a release carries
    aim: Aim | None = None
    diff: str = ""
    targets: list[str] = []
    guards: list[str] = []
    trials_without: list[str] = []
    trials_with: list[str] = []
    fixed: list[str] = []
    broken: list[str] = []
    probes: list[str] = []
    choice: EvidenceChoice = ""
    intended_share: float | None = None  # of the fixes, those on cases that it aimed at
    runs: int = 0  # paid for by this candidate, as are `tokens` and `usd`; reused trials cost nothing
    tokens: int = 0
    usd: float = 0.0
