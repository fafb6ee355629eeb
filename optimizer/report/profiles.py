"""The profiles of a run's original and of its winner."""

from collections.abc import Mapping
from typing import TypeVar

from optimizer.events import Optimization, Proposal, Verification
from optimizer.record.details import Details
from optimizer.timing.command_profile import profile_lines

P = TypeVar("P")


def before_and_after(
    result: Optimization | Verification, profiles: Mapping[int, P]
) -> dict[str, P]:
    rounds = {"original": 0}
    for each in result.candidates:
        if isinstance(each, Proposal) and result.best and each.path == result.best.path:
            rounds["rewrite"] = each.round
    return {name: profiles[number] for name, number in rounds.items() if number in profiles}


def profile_texts(result: Optimization | Verification, details: Details) -> dict[str, str]:
    """Of the whole command."""
    profiles = before_and_after(result, details.command_profiles)
    return {name: "\n".join(profile_lines(profile)) for name, profile in profiles.items()}
