"""The part of a run's record that its reports show and its result does not hold."""

from dataclasses import dataclass, field

from optimizer.events import Event, Started
from optimizer.judge.types import Assessment, BaselineReport
from optimizer.refine.types import Baselined, CommandProfiled, Confirmed, Critiqued, Profiled
from optimizer.timing.command_profile import CommandProfile
from optimizer.timing.figures import Profile


@dataclass
class Details:
    """Profiles, critiques and confirmations are by round. Candidates' code stays on disk."""

    version: str = ""
    code: str = ""  # the original function
    baseline: BaselineReport | None = None
    profiles: dict[int, Profile] = field(default_factory=dict)
    command_profiles: dict[int, CommandProfile] = field(default_factory=dict)
    critiques: dict[int, str] = field(default_factory=dict)
    confirmations: dict[int, Assessment] = field(default_factory=dict)

    def note(self, event: Event) -> None:
        match event:
            case Started():
                self.version, self.code = event.version, event.code
            case Baselined(baseline):
                self.baseline = baseline
            case Profiled(number, profile):
                self.profiles[number] = profile
            case CommandProfiled(number, whole):
                self.command_profiles[number] = whole
            case Critiqued(number, critique):
                self.critiques[number] = critique
            case Confirmed(number, assessment):
                self.confirmations[number] = assessment
