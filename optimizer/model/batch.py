"""Requests that were sent together, of which some may have failed."""

from collections.abc import Callable, Sequence

from optimizer.errors import Unavailable
from optimizer.model.types import OutOfTime, Progress, PromptTooLong, Reply

Failure = PromptTooLong | OutOfTime | Unavailable


def keep_finished(
    results: Sequence[Reply | Failure], on_progress: Callable[[Progress], None]
) -> list[Reply]:
    """Raise only if every request failed, so that no finished reply is lost."""
    failures = [result for result in results if not isinstance(result, Reply)]
    if failures and len(failures) == len(results):
        raise failures[0]
    if failures:
        text = f"{len(failures)} of {len(results)} requests failed. {failures[0]}"
        on_progress(Progress("notice", 0, None, text))
    nothing = Reply("", cut_off=True, input_tokens=0, output_tokens=0, cost_usd=None, seconds=0.0)
    return [result if isinstance(result, Reply) else nothing for result in results]
