"""Why an episode or a commit yielded no case. The fixed set keeps the funnel countable."""

from enum import StrEnum


class Loss(StrEnum):
    NO_CHECK = "no check"
    NO_SNAPSHOT = "no snapshot"
    NO_TASK = "no task"
    NO_SANDBOX = "no sandbox"
    NEEDS_LIVE = "needs the live checkout"
    TOO_SLOW = "check timed out"
    HOLLOW = "check proves nothing"
    ALREADY_PASSED = "already passed at the start"
    FAILS = "fails at the end"
    FLAKY = "flaky"
    DROPPED = "dropped"
    NO_TESTS_CHANGED = "changes no test"
    NO_CODE_CHANGED = "changes only tests"
    TOO_LARGE = "too large"
