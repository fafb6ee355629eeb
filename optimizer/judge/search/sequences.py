"""Sequences of calls with edits between them, which show a stale or a shared cache."""

from collections.abc import Sequence
from dataclasses import replace

from optimizer.execution.outcome import Outcome
from optimizer.execution.runner import Limits
from optimizer.inputs.rendering import with_variables
from optimizer.judge.baseline.exploring import Explored
from optimizer.judge.baseline.original import Original, Pair
from optimizer.judge.baseline.survey import Survey
from optimizer.judge.compare.walk import Difference
from optimizer.judge.search.counterexample import Differs, Investigation, Refutation
from optimizer.judge.search.sameness import Call, Sameness
from sandbox.guest.protocol.calls import SEQUENCE_STEPS

_MOST_SUSPECTS = 5
_WHEN = (
    "",
    "on a second call, after the first result was changed, ",
    "on a later call, after the arguments were edited in place, ",
    "",
    "when the generator is closed after one item, ",
)
_BEFORE_USE = "when the arguments are edited before the returned function is called, "


def replay(original: Original, investigation: Investigation) -> Explored:
    """What the candidate did, since a cache is hit only here. Raises Differs."""
    candidate, sameness = investigation.candidate, investigation.sameness
    pairs, limits = original.pairs, original.sequence_limits
    added = sorted(sameness.private - original.survey.code.attributes)
    actual = candidate.marked.observe_sequences(pairs, limits, added)
    suspects = _differing(pairs, original.sequences, actual, sameness, limits)
    # A suspect is run again alone, on the exact bytes and with more room.
    for place in [*dict.fromkeys(step // SEQUENCE_STEPS for step, *_ in suspects)][:_MOST_SUSPECTS]:
        pair, runners = (
            pairs[place],
            (original.runners.exact, candidate.exact, original.runners.twin),
        )
        expected, found, again = (
            r.observe_sequences([pair], limits.roomier(), added) for r in runners
        )
        for step, call, difference in _differing([pair], expected, found, sameness, limits):
            if step < len(again) and not sameness.is_unsteady(pair[0], expected[step], again[step]):
                is_closure = step == 4 and expected[step].facts.edits
                when = _BEFORE_USE if is_closure else _WHEN[step]
                difference = replace(difference, reason=when + difference.reason)
                script = _script(original.survey, pair, expected, step)
                raise Differs(Refutation(difference, call, limits, script, original))
    steps = zip(original.sequences, actual, strict=False)
    return [
        (pairs[n // SEQUENCE_STEPS][0], new) for n, (old, new) in enumerate(steps) if old.in_domain
    ]


def _differing(
    pairs: Sequence[Pair],
    expected: Sequence[Outcome],
    actual: Sequence[Outcome],
    sameness: Sameness,
    limits: Limits,
) -> list[tuple[int, Call, Difference]]:
    calls = {
        step: Call(pairs[step // SEQUENCE_STEPS][step % SEQUENCE_STEPS == 2], *outcomes)
        for step, outcomes in enumerate(zip(expected, actual, strict=False))
        if outcomes[0].in_domain
    }
    steps = list(calls)
    found = sameness.differences(list(calls.values()), limits)
    return sorted(((steps[n], calls[steps[n]], each) for n, each in found), key=lambda f: f[0])


def _script(survey: Survey, pair: Pair, outcomes: Sequence[Outcome], step: int) -> str:
    setup, call = with_variables(survey.domain, pair[0].call, "a")
    if step == 0:
        return survey.show(pair[0])
    if step == 4 and (edits := outcomes[4].facts.edits):
        setup, call = with_variables(survey.domain, pair[0].call, "a", edits)
        return "\n".join([*setup, call])
    if step == 4:
        arguments = ", ".join(line.partition(" = ")[0] for line in setup if line[1].isdigit())
        return "\n".join(
            [*setup, f"items = {call}", "next(items, None)", f"items.close(), {arguments}"]
        )
    if step == 3:
        emptying = [f"{line.partition(' = ')[0]}.clear()" for line in setup if " = [" in line]
        lines = [*setup, f"count = len(list({call}))", f"items = {call}", "next(items)"]
        return "\n".join([*lines, *emptying, "1 + len(list(items)) == count"])
    lines = [*setup, f"result = {call}", *outcomes[1].facts.edits, *setup]
    if step == 2:
        lines += [
            call,
            *with_variables(survey.domain, pair[1].call, "b")[0],
            *outcomes[2].facts.edits,
        ]
    return "\n".join([*lines, call])
