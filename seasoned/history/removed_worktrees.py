"""Tells whether a folder that is gone was a checkout of this project, by what the host and git have on record."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Literal

from seasoned.base.git import Git, GitError
from seasoned.base.paths import find_project, is_inside
from seasoned.hosts.transcripts.reader import Clues
from seasoned.memory.store.step_rows import hooked_roots
from seasoned.memory.store.store import Scope

Likelihood = Literal["yes", "guess", "no"]

ANSWERS_FACT = "removed_worktrees"  # by folder, whether the user said that it was this project's
COMMON_BRANCHES = ("HEAD", "main", "master", "trunk", "dev", "develop", "development", "staging", "production")
NAMED_WITHIN = 3  # the last parts of a path; tools make `shop-footer`, `worktrees/1a2b/shop` and `shop/footer/web`


def note_answer(scope: Scope, folders: list[str], were_worktrees: bool) -> None:
    answers = scope.store.fact(scope.project.id, ANSWERS_FACT, {})
    scope.store.set_fact(scope.project.id, ANSWERS_FACT, answers | dict.fromkeys(folders, were_worktrees))


class RemovedWorktrees:
    def __init__(self, scope: Scope) -> None:
        self._scope, self._project = scope, scope.project
        self._answers: dict[str, bool] = scope.store.fact(scope.project.id, ANSWERS_FACT, {})

    def held(self, folder: str, clues: Clues) -> Likelihood:
        if folder in self._answers:
            return "yes" if self._answers[folder] else "no"
        if not self._project.git_dir:
            return "no"
        if self.checkout_of(folder) or (clues.remote and _address(clues.remote) in self._remotes):
            return "yes"
        if os.path.isdir(clues.repository) and (main := find_project(clues.repository)).git_dir:
            return "yes" if main.id == self._project.id else "no"
        if self._has_commit(clues.commit):
            # Under another remote it was this repository before a renaming, or else a fork of it.
            return "guess" if clues.remote and self._remotes else "yes"
        if clues.remote and self._remotes:
            return "no"
        has_branch = clues.branch not in COMMON_BRANCHES and clues.branch in self._branches
        signs = has_branch + self._bears_our_name(folder)
        return "yes" if signs == 2 else "guess" if signs else "no"

    def checkout_of(self, folder: str) -> str | None:
        """The worktree on record that held the folder."""
        return max((root for root in self._recorded if is_inside(folder, root)), key=len, default=None)

    @cached_property
    def _recorded(self) -> set[str]:
        """The worktrees that git has not pruned, and those in which our hooks ran."""
        listed = re.findall(r"(?m)^worktree (.+)", self._git("worktree", "list", "--porcelain"))
        roots = {*listed, *hooked_roots(self._scope.store, self._project.id)}
        return {root for root in roots if not os.path.exists(os.path.join(root, ".git"))}

    @cached_property
    def _remotes(self) -> set[str]:
        lines = self._git("config", "--local", "--get-regexp", r"^remote\..*url$").splitlines()
        return {_address(line.partition(" ")[2]) for line in lines}

    @cached_property
    def _branches(self) -> set[str]:
        """The reflog still names one that was merged and deleted."""
        references = self._git("for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes")
        merged = re.findall(r"(?m)^merge (\S+):", self._git("reflog", "--format=%gs"))
        return {*merged, *re.findall(r"(?m)^refs/(?:heads|remotes/[^/]+)/(.+)", references)}

    def _has_commit(self, commit: str) -> bool:
        return bool(re.fullmatch(r"[0-9a-f]{7,64}", commit)) and self._git("cat-file", "-t", commit) == "commit"

    def _bears_our_name(self, folder: str) -> bool:
        main = Path(self._project.location().root)
        own_parts = [each.name for each in (Path(folder), *Path(folder).parents) if each not in main.parents]
        name = re.compile(rf"(?i)(?<![^\W_]){re.escape(main.name)}(?![^\W_])")
        return any(map(name.search, own_parts[:NAMED_WITHIN]))

    def _git(self, *arguments: str) -> str:
        with suppress(GitError):
            return Git(self._project.git_dir or "", self._project.root, own=False).line(*arguments)
        return ""


def _address(remote: str) -> str:
    """What a remote's ssh and https addresses have in common."""
    place = remote.strip().rpartition("://")[2].rpartition("@")[2]
    return re.sub(r":(?:\d+/)?", "/", place).rstrip("/").removesuffix(".git").lower()
