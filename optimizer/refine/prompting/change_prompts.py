"""The prompts for a class, a module or a program: its source, its profile and the attempts."""

from collections.abc import Iterator, Sequence

from optimizer.model.types import Message
from optimizer.refine.bottleneck import Suspect, scans_own_list, suspects_in
from optimizer.refine.history import History
from optimizer.refine.policy import Step
from optimizer.refine.prompting.examples import change_examples_for
from optimizer.refine.prompting.prompts import Wording, length
from optimizer.refine.prompting.sources import excerpts, hot_units, other_files
from optimizer.refine.types import Role
from optimizer.source.analysis.index import Unit, is_application
from optimizer.source.project.packages import oldest_python, used_packages
from optimizer.timing.command_profile import CommandProfile, Query, profile_lines

# Characters of source: about 20,000 tokens, in every call.
MAX_SOURCE = 70_000
# Of the room for a prompt. The second is for a window that the first does not fit.
_SOURCE_SHARES = (0.6, 0.25)
# One statement that is sent this often from one line is sent in a loop.
_LOOPED_QUERY = 20
_MOST_QUERIES = 3


class ChangePrompts(Wording):
    """They show the best version so far, and a reply's edits are made on that."""

    def __init__(self, history: History, *, small: bool) -> None:
        super().__init__(history, small=small)
        project = history.target.project
        self._platform = {
            "packages": sorted(used_packages(project)),
            "oldest_python": oldest_python(project.root),
        }
        self._is_application = is_application(project)

    def build(self, role: Role, step: Step, room: int) -> tuple[Message, ...]:
        for share in _SOURCE_SHARES:
            messages = self._messages(role, step, min(MAX_SOURCE, int(room * share)))
            if length(messages) <= room:
                break
        return messages

    def _messages(self, role: Role, step: Step, room: int) -> tuple[Message, ...]:
        history, index = self.history, self.history.index
        profile = history.command_profiles.get(history.best_round)
        hot = hot_units(index, history.target, profile)
        asked, missing = self.asked()
        shown = excerpts(index, [*asked, *hot], room, widen=True)
        self.read_near(shown)
        suspects, queries = suspects_in(index, hot, profile), _looped(profile)
        question = self.render(
            "change",
            role=role,
            step=step,
            kind=history.target.kind,
            name=history.target.label,
            excerpts=shown,
            others=other_files(index, shown),
            missing=missing,
            may_ask=history.may_ask,
            platform=self._platform,
            data=history.data,
            profile="\n".join(profile_lines(profile)) if profile else "",
            suspects=suspects,
            queries=queries,
            examples=change_examples_for({*_kinds(suspects, queries, hot)}),
            wins=[attempt for attempt in history.attempts if attempt.best],
            tries=[(a, history.code_of(a)) for a in history.attempts[history.best_round :]],
            max_code=room,
        )
        system = self.render("change_system", is_application=self._is_application)
        return Message("system", system), Message("user", question)


def _looped(profile: CommandProfile | None) -> list[Query]:
    queries = profile.queries if profile else ()
    return [each for each in queries if each.count >= _LOOPED_QUERY][:_MOST_QUERIES]


def _kinds(
    suspects: Sequence[Suspect], queries: Sequence[Query], hot: Sequence[Unit]
) -> Iterator[str]:
    yield from (each.pattern.kind for each in suspects)
    yield from ["queries"] * bool(queries)
    yield from ["own_list"] * any(map(scans_own_list, hot))
