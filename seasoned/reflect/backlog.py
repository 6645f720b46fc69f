"""Has a model read a project's past conversations for `scan`: the most telling first, and within the budget."""

import os
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from seasoned.base.errors import SeasonedError
from seasoned.base.text import fingerprint
from seasoned.capture.transcripts import Importer, Transcript
from seasoned.hosts.estimate import estimate_call
from seasoned.lessons.history import load_threads
from seasoned.lessons.moments import Thread
from seasoned.llm.budget import BudgetError, spent_today
from seasoned.llm.model import InvalidAnswerError, Model
from seasoned.recall.rule_cues import may_hold_a_rule
from seasoned.reflect.critic import critique, is_worth_reading, reading_room
from seasoned.reflect.pool import POOL_TOKENS, Pooled, pool_lessons
from seasoned.store.history import episodes_of, transcript_paths
from seasoned.store.insights import unread_by_promise
from seasoned.store.store import Scope

READ_FACT = "read_conversations"
MOST_READINGS = 30  # in one scan, whatever the budget: on a subscription, dollars set no limit
PROMPT_BYTES = 3500  # of a reading's prompt, besides the episode
READINGS_A_POOL = 2  # pooling costs about as much as so many
INVALID_IN_A_ROW = 3


class ReadingPlan(NamedTuple):
    conversations: list[str]
    tokens: int
    usd: float | None  # None if the model's price is unknown
    on_subscription: bool


def plan_reading(scope: Scope, model: str) -> ReadingPlan:
    """What today's budget has room for. It is an estimate from list prices, and the budget holds whatever it says."""
    one = estimate_call(scope.settings, model, reading_room(scope) + PROMPT_BYTES)
    pool = estimate_call(scope.settings, model, reading_room(scope), POOL_TOKENS)
    spent, budget = spent_today(scope.store), scope.settings.budget
    fitting = (budget.tokens - spent.tokens - pool.most.tokens) / one.tokens
    if one.usd and one.most.usd:
        fitting = min(fitting, (budget.usd - spent.usd - pool.most.usd) / one.usd)
    chosen = _most_telling(scope)[: max(0, min(int(fitting), MOST_READINGS))]
    calls = len(chosen) + READINGS_A_POOL
    return ReadingPlan(chosen, calls * one.tokens, None if one.usd is None else calls * one.usd, one.on_subscription)


def read_backlog(
    scope: Scope, plan: ReadingPlan, critic: Model, pooler: Model, progress: Callable[[int, int], None]
) -> Pooled:
    """Read the most telling episode of each planned conversation, and pool the lessons. What was read is kept."""
    store, project, problems, invalid = scope.store, scope.project.id, [], 0
    kept_back = estimate_call(scope.settings, pooler.name, reading_room(scope), POOL_TOKENS).most
    importer = Importer(scope, fallback=scope.project)
    for number, conversation in enumerate(plan.conversations):
        progress(number, len(plan.conversations))
        spent, budget = spent_today(store), scope.settings.budget
        if spent.usd + kept_back.usd > budget.usd or spent.tokens + kept_back.tokens > budget.tokens:
            break
        for path in filter(os.path.isfile, transcript_paths(store, project, [conversation])):
            importer.read(Transcript(Path(path), lambda done: None))
        own = set(episodes_of(store, project, [conversation]))
        unread = filter(None, (store.episodes.get(each) for each in unread_by_promise(store, project) if each in own))
        try:
            if episode := next((each for each in unread if is_worth_reading(each, store.steps(each.id))), None):
                critique(scope, episode, critic)
            invalid = 0
        except BudgetError:
            break
        except InvalidAnswerError as error:
            problems.append(str(error))
            if (invalid := invalid + 1) >= INVALID_IN_A_ROW:
                break
        except SeasonedError as error:
            return Pooled(problems=[str(error)])
        store.set_fact(project, READ_FACT, [*store.fact(project, READ_FACT, []), fingerprint(conversation)])
    try:
        pooled = pool_lessons(scope, pooler, asked=True)
    except SeasonedError as error:
        pooled = Pooled(problems=[str(error)])
    return Pooled(pooled.candidates, list(dict.fromkeys(problems + pooled.problems)))


def _most_telling(scope: Scope) -> list[str]:
    """The conversations that no scan has had read, those first in which the user had most to say about the work."""
    done, scores = set(scope.store.fact(scope.project.id, READ_FACT, [])), Counter[str]()
    for thread in reversed(load_threads(scope)):
        if fingerprint(thread.conversation) not in done and (score := _promise(thread)):
            scores[thread.conversation] += score
    return [conversation for conversation, _ in scores.most_common()]


def _promise(thread: Thread) -> int:
    replies = [turn.prompt.text for turn in thread.turns[1:]]
    failures = sum(moment.failed for moment in thread.moments)
    return 6 * sum(map(may_hold_a_rule, replies)) + 2 * min(len(replies), 10) + min(failures, 10)
