"""The cache of converted models: each is downloaded and converted once."""

import hashlib
import os
import shutil
from collections.abc import Callable
from pathlib import Path

import filelock
import platformdirs

from optimizer.errors import BadInput, Unavailable
from optimizer.model.embedded import chat
from optimizer.model.embedded.convert import write_gguf
from optimizer.model.embedded.download import Refused, download
from optimizer.model.embedded.model import DEFAULT, FALLBACK
from optimizer.model.embedded.runtime import save_network
from optimizer.model.types import Progress

# Part of each entry's name. Raise it when a conversion would give another result.
FORMAT = 1


def obtain(source: str | Path | None, on_progress: Callable[[Progress], None]) -> tuple[str, Path]:
    """Return the name of the model and its converted folder. A `str` is a name on the hub."""
    if source is not None:
        return str(source), _converted(source, on_progress)
    try:
        return obtain(DEFAULT, on_progress)
    except Unavailable as error:
        if not isinstance(error, Refused) and not _entry(FALLBACK).exists():
            raise
        on_progress(Progress("notice", 0, None, f"{error.message} Using {FALLBACK} instead."))
        return obtain(FALLBACK, on_progress)


def _entry(source: str | Path) -> Path:
    root = Path(os.environ.get("OPTIMIZE_CACHE_DIR") or platformdirs.user_cache_dir("optimize"))
    identity: object = source
    if isinstance(source, Path):
        files = sorted(file for file in source.resolve().iterdir() if file.is_file())
        identity = [(str(file), file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    digest = hashlib.sha256(repr((FORMAT, identity)).encode()).hexdigest()[:12]
    return root / "models" / f"{Path(source).name}-{digest}"


def _converted(source: str | Path, on_progress: Callable[[Progress], None]) -> Path:
    entry = _entry(source)
    if entry.exists():
        return entry
    weights = source if isinstance(source, Path) else download(source, on_progress)
    on_progress(Progress("load", 0, None, f"converting {source}"))
    try:
        entry.parent.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(f"{entry}.lock"):
            if not entry.exists():
                _convert(weights, entry, on_progress)
    except OSError as error:
        raise Unavailable(
            f"Could not write the converted model: {error}",
            "Free 4 GB there, or set OPTIMIZE_CACHE_DIR.",
        ) from error
    return entry


def _convert(weights: Path, entry: Path, on_progress: Callable[[Progress], None]) -> None:
    # The entry appears by a rename, so a conversion that is killed leaves no half of a model.
    partial = Path(f"{entry}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    partial.mkdir()
    gguf_file = partial / "model.gguf"
    try:
        write_gguf(weights, gguf_file, on_progress)
        save_network(gguf_file)
        gguf_file.unlink()
        for name in chat.FILES:
            if (weights / name).exists():
                shutil.copyfile(weights / name, partial / name)
        partial.rename(entry)
    except (KeyError, ValueError, IndexError, RuntimeError) as error:
        raise BadInput(
            f"The weights in {weights} are damaged or incomplete: {error!r}",
            "Download them again.",
        ) from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)
