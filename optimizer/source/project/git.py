"""Reads a git repository with plumbing alone, so that none of its hooks or filters run."""

import hashlib
import io
import os
import subprocess
from pathlib import Path

from optimizer.errors import BadInput

# A repository's configuration can name commands. These are the ones that plumbing would start.
_INERT = ("-c", "core.fsmonitor=false", "-c", f"core.hooksPath={os.devnull}")
_SUBMODULE_MODE = "160000"


def _git(cwd: Path, *arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    # With no protocol allowed, a partial clone cannot start a transport to fetch what it lacks.
    environment = {**os.environ, "GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
    try:
        return subprocess.run(
            ["git", *_INERT, *arguments],
            cwd=cwd,
            env=environment,
            input=stdin,
            capture_output=True,
            check=False,
        )
    except FileNotFoundError as error:
        raise BadInput("--since needs git, which is not installed.") from error


def _output(cwd: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    done = _git(cwd, *arguments, stdin=stdin)
    if done.returncode:
        raise BadInput(f"git {arguments[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return done.stdout


def top_folder(cwd: Path) -> Path:
    done = _git(cwd, "rev-parse", "--show-toplevel")
    if done.returncode:
        raise BadInput(
            f"--since needs a git repository, and git finds none that it can use at {cwd}.",
            os.fsdecode(done.stderr).strip(),
        )
    return Path(os.fsdecode(done.stdout).rstrip("\r\n")).resolve()


def merge_base(top: Path, ref: str) -> str:
    shallow = _output(top, "rev-parse", "--is-shallow-repository").strip() == b"true"
    deepen = (
        "This is a shallow clone. Run `git fetch --unshallow`, or set `fetch-depth: 0` on "
        "actions/checkout."
    )
    commit = _git(top, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
    if commit.returncode:
        hint = deepen if shallow else "Check its spelling, or fetch it: `git branch -a` lists all."
        raise BadInput(f"git does not know the ref {ref!r}.", hint)
    base = _git(top, "merge-base", commit.stdout.decode().strip(), "HEAD")
    if base.returncode:
        raise BadInput(f"{ref} and HEAD have no commit in common.", deepen if shallow else "")
    return base.stdout.decode().strip()


def listed(top: Path, *options: str) -> list[str]:
    names = _output(top, "ls-files", "-z", "--exclude-standard", *options).split(b"\0")
    return [os.fsdecode(name) for name in names if name]


def differing(top: Path, commit: str) -> dict[str, bytes | None]:
    """The commit's version of each file that the working tree has otherwise, or None for a new one.

    Files are hashed here, since `git diff` would run clean filters. A link or a submodule stands as
    its target's name or its commit.
    """
    entries = {
        os.fsdecode(name): head.split()[2].decode()
        for entry in _output(top, "ls-tree", "-r", "-z", commit).split(b"\0")
        for head, _, name in [entry.partition(b"\t")]
        if entry
    }
    # Git leaves these out of a sparse checkout, and they are as the index has them.
    staged = {
        line.partition("\t")[2]: (line[0], *line.split()[1:3])
        for line in listed(top, "--stage", "-t")
    }
    names = []
    for name, digest in entries.items():
        tag, mode, indexed = staged.get(name, ("", "", ""))
        unseen = tag == "S" or mode == _SUBMODULE_MODE
        if digest != (indexed if unseen else _digest(top / name, len(digest))):
            names.append(name)
    request = "".join(f"{entries[name]}\n" for name in names).encode()
    blobs = io.BytesIO(_git(top, "cat-file", "--batch", stdin=request).stdout)
    found: dict[str, bytes | None] = {}
    for name in names:
        head = blobs.readline().split()
        if head[1:2] == [b"blob"]:
            found[name] = blobs.read(int(head[2]) + 1)[:-1]
        elif staged.get(name, "  ")[1] == _SUBMODULE_MODE or not (top / name).is_file():
            blobs.read(int(head[2]) + 1 if head[2:] else 0)
            found[name] = f"submodule at {entries[name]}\0".encode()
        else:
            raise BadInput(
                f"This clone lacks {name} as of {commit[:12]}.",
                "It is a partial clone. Clone again without --filter.",
            )
    new = (name for name in listed(top, "--cached", "--others") if name not in entries)
    return found | {name: None for name in new if os.path.lexists(top / name)}


def _digest(path: Path, length: int) -> str:
    """The name that git would give to the file's content. Empty where there is none."""
    try:
        content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
    except OSError:
        return ""
    return hashlib.new(
        "sha1" if length == 40 else "sha256", b"blob %d\0%b" % (len(content), content)
    ).hexdigest()
