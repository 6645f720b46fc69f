"""Cuts one conversation's events into episodes. Hooks and imported transcripts go through the same cuts.

A prompt after the agent has stopped begins an episode. What the turn then does settles whether that stands, or is
folded back into the episode before.

Work that both hooks and our tools saw becomes one episode, under the id that the tools gave the agent.
"""

import time
from typing import Literal

from seasoned.base.events import Event, closes_episode
from seasoned.base.snapshot import PENDING
from seasoned.base.text import is_terse
from seasoned.checks.after_commit import went_on_working
from seasoned.history.task_cuts import Work
from seasoned.memory.store import episodes
from seasoned.memory.store.conversations import ConversationState, conversation_state, save_conversation
from seasoned.memory.store.jobs import enqueue
from seasoned.memory.store.records import Episode, Step, ToldStep
from seasoned.memory.store.store import Store

UNSEEN_JOIN_SECONDS = 24 * 3600

IDLE_SECONDS = 2 * 3600
REPEAT_SECONDS = 3  # a step with no id, the same as the one just before, is a second delivery within this time
RECENT_STEPS = 300  # how many steps say where the work in hand stands


def join(store: Store, watched: Episode, reported: Episode) -> Episode:
    """Move `watched` into `reported`: its start and its steps, beside the tool's checks, claim and lesson."""
    from_tool = reported.source == "tool"
    first = watched if from_tool or watched.created < reported.created else reported
    reported = reported.model_copy(
        update={
            **{field: getattr(watched, field) for field in ("source", "host", "session", "root")},
            **{field: getattr(first, field) or getattr(reported, field) for field in ("task", "start_snapshot")},
            **{
                field: getattr(reported, field) or getattr(watched, field)
                for field in ("model", "checks", "plan", "corrected", "end_snapshot")
            },
            "created": min(watched.created, reported.created),
            "updated": max(watched.updated, reported.updated),
            "state": "closed" if watched.state == "closed" else reported.state,
            "shown": list(dict.fromkeys(watched.shown + reported.shown)),
            "loaded": list(dict.fromkeys(watched.loaded + reported.loaded)),
            "loss": "",
        }
    )
    if from_tool and episodes.has_command_or_edit(store, watched.id):
        episodes.delete_steps(store, reported.id)  # the steps in a report only retell those that hooks saw
    episodes.replace_episode(store, watched, reported.id)
    enqueue(store, reported.project, "mine", reported.id)
    if reported.state == "closed":
        enqueue(store, reported.project, "verify", reported.id)
    return store.episodes.save(reported)


def join_unseen(store: Store, now: float) -> None:
    """Where no hook saw the tool's answer, join on the task, if just one conversation was at that task at the time."""
    for reported in episodes.reported_since(store, now - UNSEEN_JOIN_SECONDS):
        alike = [episode for episode in episodes.hooked_during(store, reported) if _is_same_work(episode, reported)]
        if len(alike) == 1:
            join(store, alike[0], reported)


def _is_same_work(watched: Episode, reported: Episode) -> bool:
    return watched.session == reported.session or _is_same_task(watched.task, reported.task)


def _is_same_task(*tasks: str) -> bool:
    shorter, longer = sorted((" ".join(each.casefold().split()) for each in tasks), key=len)
    return bool(shorter) and (shorter == longer or (not is_terse(shorter, longer) and shorter in longer))


def likely_callers(store: Store, project: str, root: str, task: str) -> list[Episode]:
    """The episodes whose agent may be calling a tool: those in mid-turn, and of these the ones at `task`, if any is."""
    hooked = episodes.latest_of_conversations(store, project, root, time.time() - IDLE_SECONDS)
    works = (Work(each, episodes.latest_steps(store, each.id, RECENT_STEPS)) for each in hooked)
    # A commit takes the same snapshot as a stop, so after one only the agent's last words show that it has stopped.
    at_work = [
        each.episode for each in works if not (each.has_stopped if each.episode.state == "open" else each.answer)
    ]
    return [each for each in at_work if _is_same_task(each.task, task)] or at_work


def _step_of(event: Event) -> Step:
    return (ToldStep if event.get("row") else Step).from_event(event)


class Conversation:
    """Use it inside one transaction: `take` each event, then `save`."""

    def __init__(self, store: Store, session: str, project: str, source: Literal["hook", "import"]) -> None:
        self.store, self.session, self.project, self.source = store, session, project, source
        episode, self.briefed = conversation_state(store, session, project)
        self.episode = store.episodes.get(episode) if episode else None
        self._steps: list[Step] = []

    def take(self, event: Event) -> None:
        is_late = self.episode and event.get("unanswered") and event["time"] < self.episode.created
        if is_late and (earlier := episodes.begun_by(self.store, self.project, self.session, event["time"])):
            self.store.add_steps(earlier.id, [_step_of(event)])  # a call with no result comes at the file's end
            return
        if event.get("source") == "clear":
            self.close()
            self.save()
            self.episode = None
        elif not self._is_recent(event):
            self.close()
        if event["moment"] in ("start", "brief"):
            self.briefed = event["shown"]
        elif (event["tool"] or event["input"]) and not event.get("decided"):
            self._take_step(event)
        if not self.episode or (self.episode.state == "closed" and not self._is_recent(event)):
            return
        episode = self.episode
        if episode.state == "open" or event["moment"] == "step":
            episode.shown = list(dict.fromkeys(episode.shown + event["shown"]))
            episode.loaded = list(dict.fromkeys(episode.loaded + event["loaded"]))
        episode.model = episode.model or event["model"]
        if event["moment"] not in ("start", "brief"):
            episode.updated = max(episode.updated, event["time"])
        closing = event["moment"] == "end" or (closes_episode(event) and not self._is_mid_plan(event))
        if closing or event["moment"] == "turn_end":
            self._note_end(episode, event)
            self._settle()
        if closing:
            self.close()

    def close(self) -> None:
        self._settle()
        if self.episode and self.episode.state == "open":
            self.episode.state = "closed"
            enqueue(self.store, self.project, "verify", self.episode.id)

    def save(self) -> None:
        if self.episode:
            self.episode.taken_in = time.time() if self._steps else self.episode.taken_in
            self.store.episodes.save(self.episode)
        if self.episode and self._steps:
            self.store.add_steps(self.episode.id, self._steps)
            enqueue(self.store, self.project, "mine", self.episode.id)
        state = ConversationState(self.episode.id if self.episode else None, self.briefed)
        save_conversation(self.store, self.session, self.project, state, self.source == "hook" and bool(self._steps))
        self._steps = []

    def _take_step(self, event: Event) -> None:
        step = _step_of(event)
        if self._is_second_report(step, event):
            return
        if step.kind == "prompt":
            self._take_prompt(step, event)
        else:
            step.snapshot = None
            if event.get("joins"):
                self._join(step, event)
            if self._needs_episode(step, event):
                start = self.episode.end_snapshot if self.episode and self._is_recent(event) else None
                self._begin(event, self.episode.task if self.episode else "", start)
        if not self.episode or (step.kind == "message" and not self._is_recent(event)):
            return
        self._steps.append(step)
        if step.kind in ("edit", "shell") and self.episode.state == "open":
            self.episode.end_snapshot = None  # the files may have changed since
        if step.kind == "correction":
            self.episode.corrected = True
            if self.episode.state == "closed":
                enqueue(self.store, self.project, "verify", self.episode.id)

    def _take_prompt(self, step: Step, event: Event) -> None:
        if self.episode and event.get("committed", 0) > self.episode.updated:
            self.close()
        if self.episode and not self._is_over(event):
            work = self._work(self.episode)
            if event.get("mid_turn") or not work.has_stopped:
                if not work.task or work.is_greeting_before(step.input):
                    self.episode.task = step.input
                return
            self._settle()
        before, was_open = self.episode, not self._is_over(event)
        if before and was_open and self._work(before).is_failing:
            return
        self._begin(event, step.input, step.snapshot)
        if before and self.episode:
            episodes.note_cut(self.store, before, self.store.episodes.save(self.episode), was_open)

    def _settle(self, tool_call: Step | None = None) -> None:
        """Decide on the episode that the last prompt began: at its turn's end, or at a call to our tools."""
        if not (episode := self.episode):
            return
        earlier, was_open = episodes.take_cut(self.store, episode)
        if not earlier or episode.outcome or episode.plan or episode.checks:
            return
        before, turn = self._work(earlier), self._work(episode, *filter(None, [tool_call]))
        is_recent = episode.created - earlier.updated <= IDLE_SECONDS
        reopens = was_open and not earlier.outcome
        if lead := turn.lead_in(before):
            turn.task = lead.input
        if reopens and turn.continues(before):
            if turn.has_acted and before.is_greeting_before(turn.task):
                earlier.task = turn.task
            self._fold(episode, earlier, turn.has_changed or bool(tool_call), reopens)
        elif turn.is_afterword(before) and (is_recent or not turn.has_acted):
            self._fold(episode, earlier, False, reopens)
        elif lead:
            episodes.move_last_turn(self.store, earlier.id, episode.id)
            episode.task, episode.created = lead.input, lead.time
            self.store.episodes.update(earlier.id, updated=lead.time)
        elif is_terse(episode.task, earlier.task):
            episode.task = earlier.task or episode.task

    def _fold(self, episode: Episode, earlier: Episode, moves_the_end: bool, reopens: bool) -> None:
        self.save()
        episodes.replace_episode(self.store, episode, earlier.id)
        if reopens:
            episodes.reopen(self.store, earlier)
        elif episode.corrected:
            enqueue(self.store, self.project, "verify", earlier.id)
        if moves_the_end:
            earlier.end_snapshot = episode.end_snapshot
        earlier.shown = list(dict.fromkeys(earlier.shown + episode.shown))
        earlier.loaded = list(dict.fromkeys(earlier.loaded + episode.loaded))
        earlier.updated, earlier.taken_in = episode.updated, episode.taken_in
        earlier.corrected |= episode.corrected
        enqueue(self.store, self.project, "mine", earlier.id)
        self.episode = earlier

    def _work(self, episode: Episode, *coming: Step) -> Work:
        unsaved = self._steps if episode is self.episode else []
        return Work(episode, [*episodes.latest_steps(self.store, episode.id, RECENT_STEPS), *unsaved, *coming])

    def _needs_episode(self, step: Step, event: Event) -> bool:
        """What follows a close (a push, the closing message) stays with that episode, until files are edited again."""
        if step.kind == "message":
            return False
        if not self.episode:
            return True
        return self._is_over(event) and (step.kind == "edit" or not self._is_recent(event))

    def _begin(self, event: Event, task: str, snapshot: str | None) -> None:
        self.close()
        if self.episode:
            self.save()
        self.episode = Episode(
            project=self.project,
            session=self.session,
            source=self.source,
            root=event["root"],
            host=event["host"],
            created=event["time"],
            updated=event["time"],
            task=task,
            start_snapshot=snapshot,
            shown=self.briefed,
        )

    def _join(self, step: Step, event: Event) -> None:
        self._settle(step)
        reported, mine = self.store.episodes.get(event["joins"]), self.episode
        if not reported or reported.project != self.project or (mine and mine.id == reported.id):
            return
        if reported.source != "tool" and reported.session != self.session:
            return  # one server can serve two conversations: the episode stays with the first
        if not mine or mine.outcome or (self._is_over(event) and event["tool"].endswith("plan_task")):
            self._begin(event, "", None)
        if reported.source == "tool" and not closes_episode(event):
            episodes.delete_steps(self.store, reported.id)  # the hooks will deliver the same steps
        self.save()
        assert self.episode
        self.episode = join(self.store, self.episode, reported)

    def _note_end(self, episode: Episode, event: Event) -> None:
        """A later snapshot may hold the user's own edits, so it never replaces one taken when the work stopped."""
        unsettled = not episode.end_snapshot or episode.end_snapshot.startswith(PENDING)
        is_at_work = episode.state == "open" or went_on_working(self._work(episode).steps)
        if unsettled or (is_at_work and event["moment"] != "end"):
            if event["snapshot"] and episode.state == "closed":
                enqueue(self.store, self.project, "verify", episode.id)
            episode.end_snapshot = event["snapshot"] or episode.end_snapshot

    def _is_over(self, event: Event) -> bool:
        """The server closes an episode at once, while events from before its report may still be in the spool."""
        if not self.episode or self.episode.state == "open":
            return False
        return not (self.source == "hook" and self.episode.outcome and event["time"] < self.episode.updated)

    def _is_recent(self, event: Event) -> bool:
        return bool(self.episode and event["time"] - self.episode.updated <= IDLE_SECONDS)

    def _is_mid_plan(self, event: Event) -> bool:
        """A commit between two subtasks does not end the plan."""
        states = {subtask.state for subtask in self.episode.plan} if self.episode else set()
        return event["kind"] == "shell" and {"passed", "pending"} <= states

    def _is_second_report(self, step: Step, event: Event) -> bool:
        """Catches the repeats of an event that has no id."""
        if not self.episode or self.source != "hook" or event["id"]:
            return False
        self.save()
        last = episodes.last_added_step(self.store, self.episode.id)
        if not last or last.input != step.input or step.time - last.time > REPEAT_SECONDS:
            return False
        return (last.tool, last.output, last.failed) == (step.tool, step.output, step.failed)
