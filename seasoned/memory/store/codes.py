"""The stored codes that say why something is in its state. Code tests these, so any sentence can be reworded."""

from enum import StrEnum
from typing import Literal

# Why a candidate is in its state. Empty where the sentence in `reason` is only for a person to read.
CandidateReason = Literal[
    "",
    "replays-off",
    "too-few-cases",
    "too-costly",  # the budget could not finish its replays within a week
    "yours-to-keep",
    "proposed",  # by the agent, through `remember`
    "doubtful",  # a check found something in a model's text that a person must read
    "needs-a-person",  # it has an outward effect, or contradicts another lesson
    "unproven",  # probes could not decide it
    "no-gain",
    "followed-anyway",
    "pooled",  # into another candidate
    "trigger-offered",
    "trigger-overridden",
    "budget-usd",
    "budget-tokens",
    "budget-runs",
    "approved-by-person",
    "rejected-by-person",
    "reworded-by-person",
]
# Why the gate chose one kind of evidence. `base.display.CHOICES` has the words.
EvidenceChoice = Literal["", "own-rule", "rerun", "one-decision", "broad", "far-reaching", "unprobed"]
# For each code that means "over today's budget", the unit that ran out.
BUDGET_UNITS: dict[CandidateReason, str] = {"budget-usd": "usd", "budget-tokens": "tokens", "budget-runs": "runs"}


class NoCaseReason(StrEnum):
    """Why an episode or a commit did not become a case. It is stored in the `loss` column."""

    NO_CHECK = "no-check"
    NO_SNAPSHOT = "no-snapshot"
    NO_TASK = "no-task"
    NO_SANDBOX = "no-sandbox"
    NEEDS_LIVE = "needs-live-checkout"
    TOO_SLOW = "timed-out"
    PROVES_NOTHING = "proves-nothing"
    ALREADY_PASSED = "already-passed"
    FAILS = "fails-at-end"
    FLAKY = "flaky"
    DROPPED = "dropped"
    NO_TESTS_CHANGED = "no-tests-changed"
    NO_CODE_CHANGED = "no-code-changed"
    TOO_LARGE = "too-large"
    FIXED_BY_OTHERS = "fixed-by-others"
    TESTS_IN_SOURCE = "tests-in-source"
    DUPLICATE = "duplicate"


_LOSS_LABELS: dict[str, str] = {
    NoCaseReason.NO_CHECK: "no check",
    NoCaseReason.NO_SNAPSHOT: "no snapshot",
    NoCaseReason.NO_TASK: "no task",
    NoCaseReason.NO_SANDBOX: "no sandbox",
    NoCaseReason.NEEDS_LIVE: "needs the live checkout",
    NoCaseReason.TOO_SLOW: "check timed out",
    NoCaseReason.PROVES_NOTHING: "check proves nothing",
    NoCaseReason.ALREADY_PASSED: "already passed at the start",
    NoCaseReason.FAILS: "fails at the end",
    NoCaseReason.NO_TESTS_CHANGED: "changes no test",
    NoCaseReason.NO_CODE_CHANGED: "changes only tests",
    NoCaseReason.TOO_LARGE: "too large",
    NoCaseReason.FIXED_BY_OTHERS: "fixed by someone else",
    NoCaseReason.TESTS_IN_SOURCE: "tests cannot be separated",
}


def loss_label(code: str) -> str:
    """The words that a person reads for a `NoCaseReason`. A code of one word is its own label."""
    return _LOSS_LABELS.get(code, str(code))


def loss_fields(code: str) -> dict[str, str]:
    """An episode's `loss` as `--json` gives it: the label, with the code beside it."""
    return {"loss": loss_label(code), "loss_code": code}
