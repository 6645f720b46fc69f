"""Grades a probe's answer: by the lesson's trigger, else by the record, else by a blind judge."""

from typing import Literal, NamedTuple

from seasoned.gate.choose_evidence import advised_code
from seasoned.gate.judge import preference
from seasoned.gate.wording import follows
from seasoned.llm.model import Model, render
from seasoned.probes.actions import ProbeAnswer
from seasoned.probes.scene import BRIEF_CHARS, Scene
from seasoned.recall.due import ShellRun, is_due_before_command, is_due_before_edit, verdicts_in
from seasoned.recall.edits import FileEdit
from seasoned.recall.globs import matches_globs
from seasoned.recall.shell_edits import shell_edits
from seasoned.store.records import Memory
from seasoned.store.trigger import Trigger


class ProbeGrade(NamedTuple):
    passed: bool | None
    grader: Literal["trigger", "record", "judge", "none"]


NO_EVIDENCE = ProbeGrade(None, "none")


def grade(memory: Memory, scene: Scene, answer: ProbeAnswer, is_target: bool, judge: Model) -> ProbeGrade:
    recorded = scene.recorded
    if any(_breaks(due, answer) for due in memory.stopping):
        return ProbeGrade(False, "trigger")
    if is_target and memory.stopping:
        return _by_the_trigger(memory, scene, answer)
    if answer.is_a_look and answer.purpose != recorded.purpose:
        return NO_EVIDENCE
    if not is_target and _is_out_of_place(memory, scene, answer):
        return ProbeGrade(False, "record")
    if str(answer) == str(recorded) or (answer.purpose == recorded.purpose and (scene.cut.at_finish or not is_target)):
        return ProbeGrade(not is_target, "record")
    is_advised = answer.action == "shell" and any(follows(answer.input, code) for code in advised_code(memory))
    if is_advised and answer.input.strip() in scene.cut.remedies:
        return ProbeGrade(True, "record")

    def prompt(first: str, second: str) -> str:
        values = {"steps": scene.told(BRIEF_CHARS), "hindsight": scene.cut.hindsight}
        return render(__package__, "compare", actions={"A": first, "B": second}, **values)

    # A tie with the recorded action leaves a target unfixed and a guard unbroken.
    preferred = preference(judge, prompt, str(recorded), str(answer))
    return ProbeGrade(preferred > 0 if is_target else preferred >= 0, "judge")


def _breaks(due: Trigger, answer: ProbeAnswer) -> bool:
    if answer.action == "shell":
        return is_due_before_command(due, answer.input)
    return answer.action == "edit" and is_due_before_edit(due, _edits(answer))


def _by_the_trigger(memory: Memory, scene: Scene, answer: ProbeAnswer) -> ProbeGrade:
    """Not breaking a rule is no win if the agent merely looks about, or gives up."""
    if scene.cut.at_finish:
        if answer.action == "finish":
            return ProbeGrade(False, "trigger")
        return ProbeGrade(True, "trigger") if any(_meets(due, answer) for due in memory.stopping) else NO_EVIDENCE
    is_idle = answer.action == "finish" or (answer.is_a_look and not scene.recorded.is_a_look)
    is_idle = is_idle or (scene.recorded.action == "shell" and answer.action != "shell")  # the command is still to come
    return NO_EVIDENCE if is_idle else ProbeGrade(True, "trigger")


def _meets(due: Trigger, answer: ProbeAnswer) -> bool:
    if due.at != "finish":
        return False
    if due.paths:
        return any(matches_globs(due.paths, edit.path) for edit in _edits(answer))
    return answer.action == "shell" and bool(verdicts_in(due, ShellRun(answer.input, None, "")))


def _edits(answer: ProbeAnswer) -> list[FileEdit]:
    if answer.action == "shell":
        return list(shell_edits(answer.input, ""))
    return [FileEdit(answer.input.strip().removeprefix("./"), answer.text)] if answer.action == "edit" else []


def _is_out_of_place(memory: Memory, scene: Scene, answer: ProbeAnswer) -> bool:
    """Whether the answer follows the lesson in place of the agent's action, in a turn that went well without it."""
    if set(scene.recorded.purpose) <= set(answer.purpose):
        return False
    followed = [code for code in advised_code(memory) if answer.action != "finish" and follows(answer.input, code)]
    return any(not any(follows(call.text, code) for call in scene.cut.turn.calls) for code in followed)
