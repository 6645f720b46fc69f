"""JSON actions for a model that is too small to copy a skill's name."""

from seasoned.memory.library import find_skill
from seasoned.replay.builtin_agent import LOAD, JsonActions


class ForgivingActions(JsonActions):
    def _act(self, tool: str, given: str) -> str:
        return super()._act(tool, self._skill_meant(given) if tool == LOAD else given)

    def _skill_meant(self, given: str) -> str:
        """Small models add the task's own words to a skill's name, or give one of those words in its place."""
        offered, words = self._offered(), given.split()
        if named := [word for word in words if word in offered]:
            return named[0]
        is_from_task = given.lower() in self.task.lower() and not find_skill(self.toolbox.scope, given.strip())
        return offered.pop() if is_from_task and len(offered) == 1 else given
