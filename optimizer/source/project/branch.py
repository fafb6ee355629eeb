"""Commits files on a new branch, with no change to the index, the working tree or HEAD."""

import os
import shutil
import subprocess
import tempfile
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from optimizer.errors import BadInput, Unavailable

_PLAIN_MODE = "100644"


class Repository:
    """With the user's own configuration, which holds their name, filters and credentials."""

    def __init__(self, holding: Path) -> None:
        if not shutil.which("git"):
            raise BadInput("--branch needs git, which is not installed.")
        self._top = next(filter(Path.is_dir, holding.parents))
        top = self._ask("rev-parse", "--show-toplevel")
        self._head = self._ask("rev-parse", "--verify", "--quiet", "HEAD")
        if not top or not self._head:
            raise BadInput(f"--branch needs a git repository with a commit at {holding.parent}.")
        self._top = Path(top).resolve()

    def has(self, path: Path) -> bool:
        return self._name(path) in self._committed

    def as_on_disk(self, path: Path) -> bool:
        """Whether a checkout of HEAD has this file as it is here. What git ignores stays too."""
        if not path.is_relative_to(self._top):
            return True
        name = self._name(path)
        if self.has(path):
            return self._ask("hash-object", "--", name) == self._committed[name][1]
        return not self._git("ls-files", "-co", "--exclude-standard", "--", f":(literal){name}")

    def read(self, path: Path) -> bytes | None:
        """The file as a checkout of HEAD would write it."""
        if not self.has(path):
            return None
        return self._git("cat-file", "--filters", f"{self._head}:{self._name(path)}")

    def commit(self, branch: str, files: Mapping[Path, bytes | None], message: str) -> str:
        """On top of HEAD. A branch that already is this very commit is used again."""
        if not branch or self._ask("check-ref-format", "--branch", branch) != branch:
            raise BadInput(f"{branch!r} cannot be the name of a branch.")
        tree = self._tree(files)
        if found := self._ask("rev-parse", "--verify", "--quiet", f"refs/heads/{branch}"):
            tree_and_parents = self._ask("rev-parse", f"{found}^{{tree}}", f"{found}^@").split()
            if tree_and_parents != [tree, self._head]:
                raise BadInput(f"The branch {branch} already exists.", "Name another.")
            return found
        sign = ["-S"] if self._ask("config", "--bool", "commit.gpgSign") == "true" else []
        made = self._git("commit-tree", *sign, "-p", self._head, tree, stdin=message.encode())
        commit = made.decode().strip()
        # The empty old value fails where the branch has appeared meanwhile.
        self._git("update-ref", f"refs/heads/{branch}", commit, "")
        return commit

    def check_pull_request(self) -> None:
        if not shutil.which("gh"):
            raise Unavailable("--pr needs gh, which is not installed.", "Install it, or drop --pr.")
        if not self._ask("remote", "get-url", "--", self._remote):
            raise BadInput(f"--pr needs the remote {self._remote}, which this repository lacks.")
        pushed = f"refs/remotes/{self._remote}/{self._base}".rstrip("/")
        if not self._ask("for-each-ref", "--contains", self._head, pushed):
            raise BadInput(
                "--pr would also publish commits of yours that are not pushed.",
                "Push the current branch first.",
            )

    def open_pull_request(self, branch: str, title: str, body: str) -> str:
        """Gives its address."""
        ref = f"refs/heads/{branch}"
        # With an empty lease, the push can only create the branch.
        push = ["push", "--no-follow-tags", "--set-upstream", f"--force-with-lease={ref}:"]
        push += ["--", self._remote, f"{ref}:{ref}"]
        create = ["pr", "create", "--head", branch, "--title", title, "--body-file", "-"]
        create += ["--base", self._base] * bool(self._base)
        try:
            self._git(*push)
            return self._run("gh", *create, stdin=body.encode()).decode(errors="replace").strip()
        except BadInput as error:
            hint = f"The commit is kept on {branch}. The same command tries again."
            if "stale info" in error.message:
                raise BadInput(f"{self._remote} has a branch {branch}.", "Name another.") from error
            raise Unavailable(error.message, hint) from error

    def _tree(self, files: Mapping[Path, bytes | None]) -> str:
        with tempfile.TemporaryDirectory() as folder:
            index = {"GIT_INDEX_FILE": str(Path(folder, "index"))}
            self._git("read-tree", self._head, env=index)
            for path, content in files.items():
                name = self._name(path)
                if content is None:
                    self._git("update-index", "--force-remove", "--", name, env=index)
                    continue
                blob = self._git("hash-object", "-w", "--stdin", f"--path={name}", stdin=content)
                mode, _ = self._committed.get(name, (_PLAIN_MODE, ""))
                entry = f"{mode},{blob.decode().strip()},{name}"
                self._git("update-index", "--add", "--cacheinfo", entry, env=index)
            return self._git("write-tree", env=index).decode().strip()

    @cached_property
    def _committed(self) -> dict[str, tuple[str, str]]:
        """The mode and the blob of each file of HEAD."""
        listing = os.fsdecode(self._git("ls-tree", "-r", "-z", self._head)).split("\0")[:-1]
        entries = (entry.partition("\t") for entry in listing)
        return {name: (head.split()[0], head.split()[2]) for head, _, name in entries}

    @cached_property
    def _current(self) -> str:
        return self._ask("branch", "--show-current")

    @cached_property
    def _base(self) -> str:
        """The remote's branch that HEAD was pushed to. Empty where it has none of that name."""
        upstream = self._ask("config", f"branch.{self._current}.merge").removeprefix("refs/heads/")
        refs = {name: f"refs/remotes/{self._remote}/{name}" for name in (self._current, upstream)}
        return next((n for n in refs if self._ask("rev-parse", "--verify", "--quiet", refs[n])), "")

    @cached_property
    def _remote(self) -> str:
        branch = f"branch.{self._current}"
        settings = (f"{branch}.pushRemote", "remote.pushDefault", f"{branch}.remote")
        named = (self._ask("config", setting) for setting in settings)
        return next((remote for remote in named if remote not in ("", ".")), "origin")

    def _name(self, path: Path) -> str:
        if not path.is_relative_to(self._top):
            raise BadInput(f"{path} is outside the repository at {self._top}.")
        return path.relative_to(self._top).as_posix()

    def _ask(self, *arguments: str) -> str:
        """Empty where git has no answer."""
        try:
            return os.fsdecode(self._git(*arguments)).rstrip("\r\n")
        except BadInput:
            return ""

    def _git(self, *arguments: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        return self._run("git", *arguments, stdin=stdin, env=env)

    def _run(self, *command: str, stdin: bytes = b"", env: Mapping[str, str] = {}) -> bytes:
        done = subprocess.run(
            command, cwd=self._top, env={**os.environ, **env}, input=stdin, capture_output=True
        )
        if done.returncode:
            raise BadInput(f"{' '.join(command[:2])} failed: {os.fsdecode(done.stderr).strip()}")
        return done.stdout
