"""The macOS sandbox: a view as a Seatbelt profile. It has not been run on macOS."""

from pathlib import Path

from seasoned.workspace.view import View

_RULES = {
    "hidden": "(deny file-read-data file-write* {0})",
    "readable": "(allow file-read-data file-read-xattr file-map-executable {0})\n(deny file-write* {0})",
    "writable": "(allow file-read-data file-read-xattr file-map-executable file-write* {0})",
}


def sandboxed(program: str, view: View) -> list[str]:
    """The words to put before a command. Paths go in as parameters, so that none is read as part of the profile."""
    profile = [(Path(__file__).parent / "templates" / "seatbelt.sb").read_text()]
    parameters = []
    for number, mount in enumerate(view.ordered()):
        profile.append(_RULES[mount.kind].format(f'(subpath (param "PATH{number}"))'))
        parameters += ["-D", f"PATH{number}={mount.path}"]
    return [program, *parameters, "-p", "\n".join(profile), "--"]
