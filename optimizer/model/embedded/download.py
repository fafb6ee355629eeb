"""Fetch a model's weights from Hugging Face."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import huggingface_hub
from huggingface_hub import errors
from tqdm import tqdm

from optimizer.errors import BadInput, Unavailable
from optimizer.model.embedded import chat
from optimizer.model.embedded.convert import check_supported
from optimizer.model.types import Progress

HINT = (
    "Check the name and the connection to huggingface.co, or pass a folder of weights as --model."
)


class Refused(Unavailable):
    """The hub answered, and will not serve this model."""


def download(repository: str, on_progress: Callable[[Progress], None]) -> Path:
    """Return the folder that holds the weights."""
    try:
        # A model that cannot be converted is turned down before its gigabytes are fetched.
        check_supported(Path(huggingface_hub.hf_hub_download(repository, "config.json")).parent)
        return Path(
            huggingface_hub.snapshot_download(
                repository,
                allow_patterns=["model*.safetensors", *chat.FILES],
                tqdm_class=_reporting_bar(repository, on_progress),
            )
        )
    except errors.HFValidationError as error:
        raise BadInput(f"{repository!r} is not a model name.", "Write hf:OWNER/NAME.") from error
    # Each release of the hub's client brings the errors of another HTTP library.
    except Exception as error:
        if isinstance(error, BadInput):
            raise
        if (status := _status(error)) in (401, 403, 404):
            raise Refused(f"Hugging Face refused {repository} (HTTP {status}).", HINT) from error
        reason = str(error).partition("\n")[0]
        raise Unavailable(f"Could not download {repository}: {reason}", HINT) from error


def _status(error: BaseException | None) -> int | None:
    if error is None:
        return None
    if isinstance(error, errors.HfHubHTTPError):
        return int(error.response.status_code)
    return _status(error.__cause__)


def _reporting_bar(repository: str, on_progress: Callable[[Progress], None]) -> Any:
    class Bar(tqdm):  # type: ignore[misc]
        def display(self, *args: object, **kwargs: object) -> None:
            # The client keeps a second bar of bytes, whose total is only an estimate.
            if self.unit == "B" and self.total and self.desc != "Downloading bytes":
                on_progress(Progress("download", int(self.n), int(self.total), repository))

    return Bar
