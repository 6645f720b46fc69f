"""Runs a closed episode's checks on its end, and holds them against its start and the results that it recorded."""

import posixpath
from typing import NamedTuple

from seasoned.base.redact import MARK
from seasoned.base.shell.check_kinds import line_kind
from seasoned.checks.confirm import confirmed
from seasoned.checks.recognise import checks_the_agent_ran, named_paths, selection
from seasoned.checks.results import identity, latest
from seasoned.checks.run import CheckRunner, inconclusive, shows_failure
from seasoned.checks.sandbox.process import CANNOT_START
from seasoned.checks.tampering import TamperingResult, check_tampering
from seasoned.gate.cases.admit import no_case_reason
from seasoned.gate.cases.closed_episode import ClosedEpisode
from seasoned.memory.store.codes import NoCaseReason
from seasoned.memory.store.records import Check, CheckResult, Episode

CHANGED_SINCE = "It passed in the checkout, but files changed afterwards."
_SOURCE_ENDINGS = (".py", ".js", ".mjs", ".cjs", ".ts", ".sh", ".rb", ".go")


class EpisodeChecks(NamedTuple):
    results: list[CheckResult]  # what the episode's verdict rests on
    tampering: TamperingResult | None = None
    loss: NoCaseReason | None = None  # set when `tampering` is None


def run_episode_checks(work: ClosedEpisode) -> EpisodeChecks:
    runner, episode, end = work.runner, work.episode, work.end
    given = {identity(result.check) for result in episode.checks}
    found = [check for check in checks_the_agent_ran(work.steps, episode.root) if identity(check) not in given]
    if not end:
        return EpisodeChecks(episode.checks, loss=NoCaseReason.NO_SNAPSHOT if given or found else NoCaseReason.NO_CHECK)
    found = [check for check in found if not _was_scratch(runner, check, [*work.starts[:1], end])]
    repeatable = [each.check for each in episode.checks if each.doubt != "refused" and MARK not in str(each.check)]
    ran = runner.run(end, repeatable + found)
    results = [result for result in ran if result.check not in found or result.exit_code != CANNOT_START]
    tampering = None
    for start in work.starts if results else []:
        attempt = check_tampering(runner, start, end, results)
        if tampering is None or attempt.shows_progress:
            tampering = attempt
        if attempt.shows_progress or not any(result.verdict == "passed" for result in attempt.results):
            break
    if tampering:
        tampering = _without_false_starts(tampering, found)
        return EpisodeChecks(_standing(runner, episode, tampering.results, end), tampering)
    standing = _standing(runner, episode, results, end)
    loss = NoCaseReason.NO_SNAPSHOT if results else no_case_reason(standing) or NoCaseReason.NO_CHECK
    return EpisodeChecks(standing, loss=loss)


def _standing(runner: CheckRunner, episode: Episode, results: list[CheckResult], end: str) -> list[CheckResult]:
    """The results that hold at the end, of those recorded during the episode and those from its last snapshot."""
    given = {identity(result.check): result for result in episode.checks}

    def news(found: list[CheckResult]) -> list[CheckResult]:
        return list(filter(None, (_replacement(each, given.get(identity(each.check))) for each in found)))

    if news(results) and episode.source != "import":
        results = confirmed(runner, end, results)
    return latest(episode.checks, news(results))


def _replacement(result: CheckResult, earlier: CheckResult | None) -> CheckResult | None:
    """What takes the place of a result that was recorded during the episode, if anything does."""
    if earlier is None or result.doubt == "weakened":
        return result
    # The sandbox cannot speak against the live checkout.
    is_blind = earlier.live or result.doubt in ("no-sandbox", "sandbox", "left-out")
    if result.snapshot == earlier.snapshot:  # here a lucky second run clears nothing
        is_news = (result.verdict, result.warnings) != (earlier.verdict, earlier.warnings)
        return result if earlier.verdict == "passed" and is_news and not is_blind else None
    if not is_blind or result.verdict == "passed":
        return result
    return inconclusive(result, "left-out", CHANGED_SINCE) if earlier.verdict == "passed" else None


def _was_scratch(runner: CheckRunner, check: Check, trees: list[str]) -> bool:
    """Whether a check ran a file that the agent made for the purpose and removed, or one outside the project."""
    paths = (path for path in named_paths(check) if posixpath.splitext(path)[1] in _SOURCE_ENDINGS)
    plain = (path for path in paths if not set(path) & set("*?$"))
    return any(all(runner.snapshots.read(tree, path) is None for tree in trees) for path in plain)


def _without_false_starts(tampering: TamperingResult, found_checks: list[Check]) -> TamperingResult:
    """Drop the checks that the agent only tried, because they say nothing about its work.

    One kind is a command that can never pass here, followed by an equivalent that passes. The other is a linter or a
    build that fails both before and after the work, while the tests pass.
    """
    kept = []
    for number, (result, before) in enumerate(zip(tampering.results, tampering.before, strict=True)):
        never_passes = result.verdict != "passed" and (shows_failure(before) or before.doubt == "sandbox")
        if result.check in found_checks and never_passes and result.doubt != "weakened":
            later = [each.check for each in tampering.results[number + 1 :] if each.verdict == "passed"]
            kind = line_kind(result.check.run)
            if any(line_kind(check.run) == kind and selection(check) <= selection(result.check) for check in later):
                continue
            if tampering.shows_progress and (kind != "test" or result.doubt):
                continue
        kept.append((result, before))
    return tampering._replace(results=[result for result, _ in kept], before=[before for _, before in kept])
