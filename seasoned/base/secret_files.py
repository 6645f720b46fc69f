"""Says which files are secret, and finds them in a project. Patterns are compiled on first use, for the hook's sake."""

import os
import re
import time

_SECRET = r"""(?ix) (?:^|/) (?:
        \.env (?:[._-][^/]*)? | [^/]+\.env | \.envrc | \.dev\.vars | [._]netrc | \.pgpass | \.pypirc | \.htpasswd
      | \.git-credentials | \.vault-token | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
      | \.?(?:credentials|secrets?) (?:\.(?:json|toml|ya?ml|ini|txt))? | auth\.json | kubeconfig
      | (?:client_secret|service[-_]?account)[^/]*\.json
      | [^/]+\.(?:p12|pfx|jks|keystore|ppk|kdbx|tfvars|tfstate|tfstate\.backup)
      | \.(?:ssh|aws|gnupg|kube)/.+ | \.docker/config\.json
    )$"""
_TEMPLATE = r"(?i)[._-](?:example|sample|template|dist|defaults)(?:\.env)?$"
_KEY_FILES = (".pem", ".key")
_TOOL_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pip.conf", ".condarc")
_SEARCHED_BYTES = 10 * 2**20

DEEPEST, MOST_FOLDERS, MOST_ENTRIES = 3, 300, 5000
NOT_SEARCHED = frozenset(
    """.cache .git .gradle .mypy_cache .next .pytest_cache .ruff_cache .terraform .tox .venv Pods __pycache__ build dist
    node_modules site-packages target vendor venv worktrees""".split()
)
SETTLED_SECONDS = 2  # a folder's time may not move when it changes again this soon

# By each folder's path from the root: when the folder last changed, its subfolders and its secret files.
Listings = dict[str, tuple[int, list[str], list[str]]]


def is_doubtful(path: str) -> bool:
    """Whether only the content shows if the file is secret. A certificate is not, and nor are most `.npmrc` files."""
    return path.lower().endswith(_KEY_FILES + _TOOL_SETTINGS)


def is_secret(path: str, content: bytes = b"") -> bool:
    """`content` is needed for doubtful paths only."""
    if path.lower().endswith(_KEY_FILES):
        return b"PRIVATE KEY" in content or not re.search(rb"BEGIN (?:CERTIFICATE|[A-Z ]*PUBLIC KEY)", content)
    if is_doubtful(path):
        return bool(re.search(rb"(?i)(?:auth|token|ident|password)\"?\s*[=:]\s*\"?(?!true|false)\w|://\S+@", content))
    return bool(re.search(_SECRET, path)) and not re.search(_TEMPLATE, path)


def is_secret_file(folder: str, path: str) -> bool:
    if not is_doubtful(path) or not os.path.isfile(os.path.join(folder, path)):
        return is_secret(path)
    try:
        with open(os.path.join(folder, path), "rb") as file:
            return is_secret(path, file.read(_SEARCHED_BYTES))
    except OSError:
        return True


def list_folders(root: str, earlier: Listings, deadline: float) -> Listings:
    """List the project's top folders, nearest first. A folder is read only if it changed, and before the deadline."""
    # On a Mac, looking into Documents or Desktop would ask the user for permission.
    deepest = 0 if os.path.join(os.path.expanduser("~"), "").startswith(os.path.join(root, "")) else DEEPEST
    listings: Listings = {}
    queue = [""]
    for folder in queue:
        try:
            changed = os.stat(f"{root}/{folder}").st_mtime_ns
            if folder in earlier and earlier[folder][0] == changed:
                listings[folder] = earlier[folder]
            elif not folder or time.monotonic() < deadline:
                is_settled = abs(time.time() - changed / 1e9) > SETTLED_SECONDS
                listings[folder] = (changed if is_settled else 0, *_list(root, folder))
        except OSError:
            continue
        if folder in listings and folder.count("/") < deepest and len(queue) < MOST_FOLDERS:
            queue += [f"{folder}{name}/" for name in listings[folder][1][: MOST_FOLDERS - len(queue)]]
    return listings


def _list(root: str, folder: str) -> tuple[list[str], list[str]]:
    subfolders, files = [], []
    with os.scandir(f"{root}/{folder}") as entries:
        for _, entry in zip(range(MOST_ENTRIES), entries, strict=False):
            if entry.is_dir(follow_symlinks=False):
                subfolders.append(entry.name)
            elif is_doubtful(entry.name) or is_secret(folder + entry.name):
                files.append(entry.name)
    return sorted(set(subfolders) - NOT_SEARCHED)[:MOST_FOLDERS], sorted(files)
