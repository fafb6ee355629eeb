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

    A link stands as its target's name. A submodule stands as its files, or as its commit where
    this clone lacks them.
    """
    entries = {
        os.fsdecode(name): head.split()[2].decode()
        for entry in _output(top, "ls-tree", "-r", "-z", commit).split(b"\0")
        for head, _, name in [entry.partition(b"\t")]
        if entry
    }
    staged = {
        line.partition("\t")[2]: (line[0], *line.split()[1:3])
        for line in listed(top, "--stage", "-v")
    }
    touched = _touched(top)
    found: dict[str, bytes | None] = {}
    names = []
    for name, digest in entries.items():
        tag, mode, indexed = staged.get(name, ("", "", ""))
        if mode == _SUBMODULE_MODE and _has_commit(top / name, digest):
            found |= {f"{name}/{n}": old for n, old in differing(top / name, digest).items()}
            continue
        # Git leaves "S" out of a sparse checkout, and does not look at other tags than "H".
        is_left_out = tag.upper() == "S" and not os.path.lexists(top / name)
        is_as_staged = is_left_out or (tag == "H" and name not in touched)
        if not (is_as_staged and digest == indexed) and digest != _digest(top / name, len(digest)):
            names.append(name)
    request = "".join(f"{entries[name]}\n" for name in names).encode()
    blobs = io.BytesIO(_git(top, "cat-file", "--batch", stdin=request).stdout)
    for name in names:
        head = blobs.readline().split()
        if head[1:2] == [b"blob"]:
            if not _points_to(old := blobs.read(int(head[2]) + 1)[:-1], top / name):
                found[name] = old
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


def _touched(top: Path) -> set[str]:
    """The files that git does not know to be as they were staged.

    It converts their line ends as usual. It would run clean filters too, so those are switched off.
    """
    keys = _git(top, "config", "-z", "--name-only", "--get-regexp", r"^filter\.").stdout
    if b"=" in keys:  # -c cannot name such a key
        return set(listed(top, "--cached"))
    options = [word for key in keys.split(b"\0")[:-1] for word in ("-c", f"{os.fsdecode(key)}=")]
    return set(map(os.fsdecode, _output(top, *options, "ls-files", "-z", "-m").split(b"\0")))


def _has_commit(folder: Path, commit: str) -> bool:
    is_cloned = (folder / ".git").exists()
    return is_cloned and not _git(folder, "cat-file", "-e", f"{commit}^{{commit}}").returncode


def _points_to(blob: bytes, path: Path) -> bool:
    """Whether the blob is what Git LFS keeps in place of that file."""
    if not blob.startswith(b"version https://git-lfs.") or not path.is_file():
        return False
    with path.open("rb") as file:
        return f"oid sha256:{hashlib.file_digest(file, 'sha256').hexdigest()}".encode() in blob


def _digest(path: Path, length: int) -> str:
    """The name that git would give to the file's content. Empty where there is none."""
    try:
        content = os.fsencode(path.readlink()) if path.is_symlink() else path.read_bytes()
    except OSError:
        return ""
    return hashlib.new(
        "sha1" if length == 40 else "sha256", b"blob %d\0%b" % (len(content), content)
    ).hexdigest()
