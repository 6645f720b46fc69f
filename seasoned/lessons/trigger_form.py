"""The flat form in which an agent or a model says when a rule is due. Its fields are those of `seasoned add`."""

from pydantic import BaseModel

from seasoned.store.records import Due


class TriggerForm(BaseModel):
    before: str = ""
    unless: str = ""
    before_editing: str = ""
    adding: str = ""
    finish_with: str = ""
    finish_changing: str = ""
    if_changed: str = ""

    def dues(self) -> list[Due]:
        """Raises ValidationError if the fields do not make a whole trigger."""
        finish: dict[str, object] = {"command": self.finish_with, "paths": self.finish_changing.split()}
        forms: dict[str, dict[str, object]] = {
            "command": {"command": self.before, "unless": self.unless.split()},
            "edit": {"paths": self.before_editing.split(), "adding": self.adding},
            "finish": finish | {"if_changed": self.if_changed.split()},
        }
        return [Due.model_validate({"before": at, **form}) for at, form in forms.items() if any(form.values())]
