"""Cuts one conversation's events into episodes. Hooks and imported transcripts go through the same cuts.

Work that both hooks and our tools saw becomes one episode, under the id that the tools gave the agent.
"""

import re
import time
from typing import Literal

from seasoned.base.events import Event, closes_episode
from seasoned.base.snapshot import PENDING
from seasoned.base.tool_calls import ECHOES, refusal_advice
from seasoned.capture.prompt_kinds import is_bare_command, is_correction, is_new_request, is_small_talk
from seasoned.recall.words import STOP_WORDS
from seasoned.store import episodes
from seasoned.store.conversations import ConversationState, conversation_state, save_conversation
from seasoned.store.jobs import enqueue
from seasoned.store.records import Episode, Step
from seasoned.store.store import Store

UNSEEN_JOIN_SECONDS = 24 * 3600

IDLE_SECONDS = 2 * 3600
REPEAT_SECONDS = 3  # a step with no id, the same as the one just before, is a second delivery within this time
RECENT_STEPS, TOPIC_CHARACTERS = 300, 600  # how many steps, and how much of each, say what the work in hand is about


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
    if watched.session == reported.session:
        return True
    words = (set(re.findall(r"\w+", episode.task.lower())) - set(STOP_WORDS) for episode in (watched, reported))
    shorter, longer = sorted(words, key=len)
    return bool(shorter) and (shorter == longer or (len(shorter) > 2 and shorter < longer))


class Conversation:
    """Use it inside one transaction: `take` each event, then `save`."""

    def __init__(self, store: Store, session: str, project: str, source: Literal["hook", "import"]) -> None:
        self.store, self.session, self.project, self.source = store, session, project, source
        episode, self.briefed = conversation_state(store, session, project)
        self.episode = store.episodes.get(episode) if episode else None
        self._steps: list[Step] = []

    def take(self, event: Event) -> None:
        if self.episode and (event["time"] - self.episode.updated > IDLE_SECONDS or event.get("source") == "clear"):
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
        if closing:
            self.close()

    def close(self) -> None:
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
        step = Step.from_event(event)
        if self._is_second_report(step, event):
            return
        if step.kind == "prompt":
            self._take_prompt(step, event)
        else:
            step.snapshot = None
            if event.get("joins"):
                self._join(event)
            if self._needs_episode(step, event):
                start = self.episode.end_snapshot if self.episode and self._is_recent(event) else None
                self._begin(event, self.episode.task if self.episode else "", start)
        if not self.episode or (step.kind == "message" and not self._is_recent(event)):
            return
        self._steps.append(step)
        if step.kind in ("edit", "shell") and self.episode.state == "open":
            self.episode.end_snapshot = None  # the files may have changed since
        if self.source == "hook" and step.failed and (advice := refusal_advice(step.output)):
            step = Step(kind="correction", input=advice, cwd=step.cwd, time=step.time)
            self._steps.append(step)
        if step.kind == "correction":
            self.episode.corrected = True
            if self.episode.state == "closed":
                enqueue(self.store, self.project, "verify", self.episode.id)

    def _take_prompt(self, step: Step, event: Event) -> None:
        if self.episode and event.get("committed", 0) > self.episode.updated:
            self.close()
        episode, over = self.episode, self._is_over(event)
        if episode and self._is_recent(event) and not event["agent"] and is_correction(step.input, over):
            step.kind = "correction"
        elif episode and is_small_talk(step.input):
            if not self._is_recent(event):
                self._begin(event, episode.task, step.snapshot)
        elif not episode or over or self._changes_task(episode, step, event):
            self._begin(event, step.input, step.snapshot)
        elif not episode.task or is_small_talk(episode.task) or is_bare_command(episode.task):
            episode.task = step.input

    def _changes_task(self, episode: Episode, prompt: Step, event: Event) -> bool:
        """Whether the agent had stopped, and is now asked for something else."""
        if event.get("mid_turn") or any(subtask.state == "pending" for subtask in episode.plan):
            return False
        steps = self._recent_steps(episode)
        if not steps or steps[-1].kind == "prompt":
            return False
        answer = steps[-1].input if steps[-1].kind == "message" else ""
        stopped_silently = episode.end_snapshot and all(step.kind != "message" for step in steps)
        if self.source == "hook" and not (answer or stopped_silently):
            return False  # a hook also sees what is typed in mid-turn
        is_named = episode.task and not is_small_talk(episode.task) and not is_bare_command(episode.task)
        if not is_named and not any(step.kind == "edit" for step in steps):
            return False
        asked = [step.input for step in reversed(steps) if step.kind in ("prompt", "correction", "edit")]
        work = "\n".join(text[:TOPIC_CHARACTERS] for text in dict.fromkeys([episode.task, *asked]))
        return is_new_request(prompt.input, work, answer)

    def _name_by_its_edits(self) -> None:
        """A bare command says nothing of the work in a list of tasks."""
        if self.episode and is_bare_command(self.episode.task):
            edits = (step.input for step in self._recent_steps(self.episode) if step.kind == "edit")
            if paths := list(dict.fromkeys(path for edit in edits for path in edit.splitlines())):
                self.episode.task = f"Update {', '.join(paths[:3])}{' and more' if paths[3:] else ''}"

    def _recent_steps(self, episode: Episode) -> list[Step]:
        return [*episodes.latest_inputs(self.store, episode.id, RECENT_STEPS), *self._steps][-RECENT_STEPS:]

    def _needs_episode(self, step: Step, event: Event) -> bool:
        """What follows a close (a push, the closing message) stays with that episode, until files are edited again."""
        if step.kind == "message":
            return False
        if not self.episode:
            return True
        return self._is_over(event) and (step.kind == "edit" or not self._is_recent(event))

    def _begin(self, event: Event, task: str, snapshot: str | None) -> None:
        self._name_by_its_edits()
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

    def _join(self, event: Event) -> None:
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
        if unsettled or (episode.state == "open" and event["moment"] != "end"):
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
        """Catches the repeats that ids cannot. Of a call and its echo, the call is kept: it has the exit status."""
        if not self.episode or self.source != "hook" or (event["id"] and event["host"] != "cursor"):
            return False
        self.save()
        last = episodes.last_added_step(self.store, self.episode.id)
        if not last or last.input != step.input or step.time - last.time > REPEAT_SECONDS:
            return False
        if (last.tool in ECHOES) == (step.tool in ECHOES):
            return not event["id"] and (last.tool, last.output, last.failed) == (step.tool, step.output, step.failed)
        if last.tool in ECHOES:
            episodes.delete_last_added_step(self.store, self.episode.id)
        return step.tool in ECHOES
