"""The loop with a real judge in a real sandbox, and a scripted model behind real litellm."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import TypeVar

import pytest

from optimizer.execution.pool import Pool
from optimizer.judge.judge import Judge
from optimizer.judge.scope import Scope
from optimizer.judge.types import Assessment, BaselineReport, Criteria, Verdict
from optimizer.model.choose import open_model
from optimizer.refine.loop import refine
from optimizer.refine.types import (
    Attempt,
    Budget,
    Claim,
    Confirmed,
    Judged,
    LoopEvent,
    LoopFinished,
    Move,
    Profiled,
    StageChanged,
    StopRule,
)
from optimizer.source.types import Change, Target
from sandbox import Options
from tests.refine.histories import RIGHT, SLOW, WRONG, new_history
from tests.scripted_server import Answer, Fault, Scripted, ScriptedServer, Stall

E = TypeVar("E")

# Right, and still quadratic: it only gives up early on a miss.
HALF_WAY = """\
def shared(left: list[int], right: list[int]) -> list[int]:
    buckets = [[item for item in right if item % 8 == n] for n in range(8)]
    return [item for item in left if item in buckets[item % 8]]
"""


class RememberingJudge:
    """The real judge, asked each question once for the whole module, since timings take time."""

    def __init__(self, target: Target, judge: Judge) -> None:
        self.target = target
        self.baseline: BaselineReport = judge.baseline
        self.assess, self.confirm = cache(judge.assess), cache(judge.confirm)
        self.profile = cache(judge.profile)


@dataclass
class Bench:
    judge: RememberingJudge
    server: ScriptedServer

    def start(
        self, replies: Sequence[Scripted], budget: Budget, earlier: Sequence[Attempt] = ()
    ) -> Generator[LoopEvent, None, None]:
        self.server.replies = list(replies)
        model = open_model("openai/scripted", self.server.url, lambda _: None)
        return refine(self.judge.target, model, self.judge, budget, seed=0, earlier=earlier)

    def run(
        self, replies: Sequence[Scripted], budget: Budget, earlier: Sequence[Attempt] = ()
    ) -> tuple[list[LoopEvent], LoopFinished]:
        *events, finished = self.start(replies, budget, earlier)
        assert isinstance(finished, LoopFinished)
        return events, finished


@pytest.fixture(scope="module")
def judge(tmp_path_factory: pytest.TempPathFactory) -> Iterator[RememberingJudge]:
    target = new_history(tmp_path_factory.mktemp("project")).target
    with (
        Pool(target.project.root, Options()) as pool,
        Judge(Scope(pool, target.project, Change(), Criteria(), pool.root, target)) as real,
    ):
        yield RememberingJudge(target, real)


@pytest.fixture
def bench(judge: RememberingJudge, model_server: ScriptedServer) -> Bench:
    return Bench(judge, model_server)


def reply(code: str) -> str:
    return f"```python\n{code}```\nChange: Uses a set.\nConfidence: 99%\nSpeedup: 30x"


def only(kind: type[E], events: Sequence[LoopEvent]) -> list[E]:
    return [event for event in events if isinstance(event, kind)]


def stages(events: Sequence[LoopEvent]) -> list[str]:
    return [event.stage for event in only(StageChanged, events)]


def test_a_wrong_reply_is_refuted_a_right_one_wins_and_a_correction_cannot_displace_it(
    bench: Bench,
) -> None:
    broken = RIGHT.replace("in known]", "in known and item]")
    script = [reply(WRONG), "It drops repeats.", reply(RIGHT), "Skip zeros.", reply(broken)]
    events, finished = bench.run(script, Budget(rounds=3))

    assert [(a.move, a.assessment.verdict) for a in finished.attempts] == [
        (Move.FRESH, Verdict.DIFFERENT),
        (Move.REPAIR, Verdict.FASTER),
        (Move.PUSH, Verdict.DIFFERENT),
    ]
    first = finished.attempts[0]
    assert (first.claim, first.critique) == (Claim(0.99, 30), "It drops repeats.")
    assert first.assessment.counterexample
    _, critique, repair, push_critique, _ = bench.server.prompts
    assert first.assessment.counterexample.call in critique
    assert first.assessment.counterexample.call in repair
    assert "It drops repeats." in repair
    assert "the original's speed" in push_critique
    assert finished.winner
    assert (finished.winner.round, finished.winner.summary) == (2, "Uses a set.")
    assert only(Confirmed, events) == [Confirmed(2, finished.winner.assessment)]
    assert [event.round for event in only(Profiled, events)] == [0, 2]
    assert [attempt.usage.calls for attempt in finished.attempts] == [1, 2, 2]
    assert (finished.stop.rule, finished.usage.calls) == (StopRule.ROUNDS, 5)


def test_repeats_and_replies_without_whole_code_never_reach_the_sandbox(bench: Bench) -> None:
    cut = Answer("```python\ndef shared(left, right):\n    return [", finish_reason="length")
    renamed = WRONG.replace("    return", "    # again\n    return")
    verdicts = []
    _, start = bench.run([reply(WRONG)], Budget(rounds=1))
    for answer in (reply(renamed), reply(SLOW), "No idea.", cut):
        events, finished = bench.run([answer], Budget(rounds=2, max_calls=1), start.attempts)
        assert "judge" not in stages(events)
        assert finished.winner is None
        verdicts.append((finished.attempts[1].assessment.verdict, finished.attempts[1].repeat_of))
    assert verdicts == [("different", 1), ("not_faster", 0), ("invalid", None), ("invalid", None)]


def test_the_runner_up_wins_when_the_best_fails_its_confirmation(
    bench: Bench, monkeypatch: pytest.MonkeyPatch
) -> None:
    # No code reliably passes one judgement and fails the next, so that one answer is changed.
    confirm = bench.judge.confirm

    def refuse_the_set(change: Change) -> Assessment:
        verdict = (
            Verdict.DIFFERENT
            if any(b"set(" in each for each in change.files.values())
            else Verdict.FASTER
        )
        return replace(confirm(change), verdict=verdict)

    monkeypatch.setattr(bench.judge, "confirm", refuse_the_set)
    events, finished = bench.run([reply(HALF_WAY), "Use a set.", reply(RIGHT)], Budget(rounds=2))
    assert [event.round for event in only(Confirmed, events)] == [2, 1]
    assert finished.winner
    assert finished.winner.round == 1
    assert finished.attempts[1].assessment.verdict is Verdict.DIFFERENT


def test_an_interrupt_keeps_the_best_so_far_and_a_resumed_run_confirms_it(bench: Bench) -> None:
    loop = bench.start([reply(RIGHT)], Budget(rounds=3))
    next(event for event in loop if isinstance(event, Judged))
    stopped = loop.throw(KeyboardInterrupt())
    assert isinstance(stopped, LoopFinished)
    assert stopped.interrupted
    assert stopped.winner
    assert not stopped.winner.confirmed
    assert list(loop) == []

    events, resumed = bench.run([], Budget(rounds=1), stopped.attempts)
    assert "prepare" not in stages(events)
    assert resumed.winner
    assert resumed.winner.confirmed
    assert resumed.winner.patch == stopped.winner.patch


def test_a_lost_model_loses_no_finished_work(bench: Bench) -> None:
    _, finished = bench.run([reply(RIGHT), Fault(401, "bad key")], Budget(rounds=3))
    assert finished.stop.rule is StopRule.MODEL_LOST
    assert finished.error
    assert finished.error.exit_code == 3
    assert finished.winner
    assert finished.winner.confirmed


def test_a_model_that_never_answers_is_lost(bench: Bench) -> None:
    _, finished = bench.run([Stall()], Budget(max_time=0.5))
    assert finished.stop.rule is StopRule.MODEL_LOST
    assert finished.error
    assert finished.error.exit_code == 3


def test_a_call_that_stalls_after_an_answer_ends_with_the_time_limit(bench: Bench) -> None:
    _, finished = bench.run(["No code.", Stall(), Stall()], Budget(max_time=4))
    assert (finished.stop.rule, finished.error) == (StopRule.MAX_TIME, None)


def test_a_prompt_that_is_refused_as_too_long_is_sent_again_shorter(bench: Bench) -> None:
    too_long = Fault(400, "The request exceeds the available context size.")
    _, finished = bench.run([too_long, reply(RIGHT)], Budget(rounds=1))
    refused, accepted = bench.server.prompts
    assert len(accepted) < len(refused)
    assert finished.winner

    _, finished = bench.run([too_long] * 5, Budget(rounds=1))
    assert finished.error
    assert "too long" in finished.error.message


def test_the_last_call_allowed_is_a_proposal_and_not_a_critique(bench: Bench) -> None:
    events, finished = bench.run([reply(WRONG), reply(RIGHT)], Budget(rounds=5, max_calls=2))
    assert "critique" not in stages(events)
    assert finished.stop.rule is StopRule.MAX_CALLS
    assert finished.winner


def test_a_function_that_cannot_be_judged_costs_no_call(
    bench: Bench, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(bench.judge, "baseline", replace(bench.judge.baseline, obstacle="thin"))
    events, finished = bench.run([], Budget(rounds=5))
    assert (finished.stop.rule, finished.stop.reason) == (StopRule.UNJUDGEABLE, "thin")
    assert "prepare" not in stages(events)


def test_a_failed_call_for_a_generator_costs_no_proposal(
    bench: Bench, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(bench.judge, "baseline", replace(bench.judge.baseline, shortfall="few"))
    too_long = Fault(400, "The request exceeds the available context size.")
    _, finished = bench.run([too_long, reply(WRONG)], Budget(rounds=1))
    assert (finished.stop.rule, len(finished.attempts)) == (StopRule.ROUNDS, 1)


def test_a_function_stays_unjudgeable_when_its_generator_comes_too_late(
    bench: Bench, monkeypatch: pytest.MonkeyPatch
) -> None:
    thin = replace(bench.judge.baseline, obstacle="thin", shortfall="few")
    monkeypatch.setattr(bench.judge, "baseline", thin)
    _, finished = bench.run([Stall()], Budget(max_time=0.5))
    assert finished.stop.rule is StopRule.UNJUDGEABLE


@pytest.mark.parametrize("replies", [[reply(HALF_WAY), "NOTHING MORE"], ["Nothing more."]])
def test_after_nothing_more_no_rewrite_is_asked_for(bench: Bench, replies: list[str]) -> None:
    _, finished = bench.run(replies, Budget(rounds=3))
    assert finished.stop.rule is StopRule.NOTHING_MORE
    assert len(finished.attempts) == len(replies) - 1
