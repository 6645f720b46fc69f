"""What the hosts call their tools and those tools' arguments. It imports nothing, as it is read before every call."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from seasoned.base.events import EventKind
    from seasoned.base.events import Json as Json
else:
    Json = object

TOOLS: "dict[EventKind, str]" = {
    "shell": "bash shell powershell run_shell_command exec_command shell_command local_shell run_in_terminal",
    "edit": "edit multiedit write notebookedit apply_patch patch replace write_file strreplace delete create_file "
    "replace_string_in_file multi_replace_string_in_file insert_edit_into_file",
    "read": "read read_file notebookread view_image",
    "memory": "skill activate_skill",
}
KINDS = {name: kind for kind, names in TOOLS.items() for name in names.split()}
PATH_KEYS = ("file_path", "filePath", "absolute_path", "notebook_path", "path")
PATCH_KEYS = ("command", "patchText", "patch", "input")
WORKDIR_KEYS = ("workdir", "dir_path", "working_directory", "directory", "cwd")


def first(mapping: Json, *keys: str) -> Json:
    """The first of these keys that has a value, or an empty text."""
    for key in keys if isinstance(mapping, dict) else ():
        if value := mapping.get(key):
            return value
    return ""


def leaves_sandbox(arguments: dict[str, Json]) -> bool:
    """Whether the agent asked to run the call outside its host's sandbox."""
    switches = (arguments.get("dangerouslyDisableSandbox"), arguments.get("with_escalated_permissions"))
    return True in switches or "true" in switches or arguments.get("sandbox_permissions") == "require_escalated"
