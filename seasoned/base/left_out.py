"""The files that no snapshot holds: secret ones, huge ones and those that the user excluded."""

import os
import re

from seasoned.base.paths import home, is_inside
from seasoned.base.switches import excludes, is_excluded

HUGE_BYTES = 10 * 2**20
_SECRET = re.compile(
    r"""(?ix) (?:^|/) (?:
        \.env (?:[._-][^/]*)? | [^/]+\.env | \.envrc | \.dev\.vars | [._]netrc | \.pgpass | \.pypirc | \.htpasswd
      | \.git-credentials | \.vault-token | id_(?:rsa|dsa|ecdsa|ed25519)(?:_sk)?
      | \.?(?:credentials|secrets?) (?:\.(?:json|toml|ya?ml|ini|txt))? | auth\.json | kubeconfig
      | (?:client_secret|service[-_]?account)[^/]*\.json
      | [^/]+\.(?:p12|pfx|jks|keystore|ppk|kdbx|tfvars|tfstate|tfstate\.backup)
      | \.(?:ssh|aws|gnupg|kube)/.+ | \.docker/config\.json
    )$"""
)
_TEMPLATE = re.compile(r"(?i)[._-](?:example|sample|template|dist|defaults)(?:\.env)?$")
_KEY_FILES = (".pem", ".key")
_TOOL_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml", "pip.conf", ".condarc")


def is_doubtful(path: str) -> bool:
    """Whether only the content can tell: a certificate is no secret, and nor are most `.npmrc` files."""
    return path.lower().endswith(_KEY_FILES + _TOOL_SETTINGS)


def is_secret(path: str, content: bytes = b"") -> bool:
    """`content` is needed for doubtful paths only."""
    if path.lower().endswith(_KEY_FILES):
        return b"PRIVATE KEY" in content or not re.search(rb"BEGIN (?:CERTIFICATE|[A-Z ]*PUBLIC KEY)", content)
    if is_doubtful(path):
        return bool(re.search(rb"(?i)(?:auth|token|ident|password)\"?\s*[=:]\s*\"?(?!true|false)\w|://\S+@", content))
    return bool(_SECRET.search(path)) and not _TEMPLATE.search(path)


def is_secret_file(folder: str, path: str) -> bool:
    if not is_doubtful(path) or not os.path.isfile(os.path.join(folder, path)):
        return is_secret(path)
    try:
        with open(os.path.join(folder, path), "rb") as file:
            return is_secret(path, file.read(HUGE_BYTES))
    except OSError:
        return True


class Exclusions:
    """The paths of a project that `capture.exclude` covers, and the Seasoned home if it lies there."""

    def __init__(self, root: str) -> None:
        self._root = root
        self._patterns = excludes() + ([home()] if is_inside(home(), root) else [])
        self._folders: dict[str, bool] = {}

    def match(self, path: str) -> bool:
        if not self._patterns:
            return False
        folder = os.path.dirname(path)
        if folder not in self._folders:  # an excluded folder is met at every snapshot, and may be large
            self._folders[folder] = is_excluded(f"./{folder}", self._root, self._patterns)
        return self._folders[folder] or is_excluded(f"./{path}", self._root, self._patterns)
