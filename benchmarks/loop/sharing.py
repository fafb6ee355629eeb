"""Lets many loops, each in a thread, share one model and one sandbox."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from typing import Any

from optimizer.judge.judge import Judge
from optimizer.judge.types import Assessment
from optimizer.model.types import Model, Reply, Request
from optimizer.source.types import Change
from optimizer.timing.figures import Profile


class Lockstep:
    """A model that answers only when every loop waits for it. So its batches are full, and it never
    runs during a timing. Equal requests get the same reply."""

    def __init__(self, model: Model, batch: int) -> None:
        model.prepare()
        self.name, self.context_tokens = model.name, model.context_tokens
        self.small, self.parallel = model.small, model.parallel
        self._model, self._batch = model, batch
        self._changed = threading.Condition()
        self._busy = 0
        self._waiting: list[list[Request]] = []
        self._replies: dict[Request, Reply] = {}
        self._failure: BaseException | None = None

    def prepare(self) -> None:
        pass

    def complete(self, requests: Sequence[Request]) -> list[Reply]:
        asked = [replace(request, timeout=None) for request in requests]
        with self._changed:
            self._waiting.append(asked)
            self._rest()
            self._changed.wait_for(
                lambda: self._failure or all(each is not asked for each in self._waiting)
            )
            if self._failure:
                raise RuntimeError("the model failed") from self._failure
            return [self._replies[request] for request in asked]

    def run(self, jobs: Sequence[Callable[[], None]]) -> None:
        def counted(job: Callable[[], None]) -> None:
            try:
                job()
            finally:
                with self._changed:
                    self._rest()

        self._busy = len(jobs)
        with ThreadPoolExecutor(len(jobs) or 1) as pool:
            list(pool.map(counted, jobs))

    def _rest(self) -> None:
        self._busy -= 1
        if self._busy or self._failure:
            return
        new = {each for asked in self._waiting for each in asked} - self._replies.keys()
        # Neighbours share the start of their prompts.
        ordered = sorted(new, key=repr)
        try:
            for start in range(0, len(ordered), self._batch):
                batch = ordered[start : start + self._batch]
                replies = self._model.complete(batch)
                if any(reply.cut_off and not reply.input_tokens for reply in replies):
                    raise RuntimeError("a request failed, which must not count against an arm")
                self._replies.update(zip(batch, replies, strict=True))
        except Exception as error:
            self._failure = error
        self._busy, self._waiting = len(self._waiting), []
        self._changed.notify_all()


class SharedJudge:
    """One judgement at a time, and one verdict for the same code, whichever arm wrote it."""

    _turn = threading.Lock()

    def __init__(self, judge: Judge) -> None:
        self._judge = judge
        # With no generator asked for, every arm is judged on the same inputs.
        self.baseline = replace(judge.baseline, shortfall="")
        self._known: dict[tuple[object, object], Any] = {}

    def assess(self, change: Change) -> Assessment:
        return self._once(self._judge.assess, change)

    def confirm(self, change: Change) -> Assessment:
        return self._once(self._judge.confirm, change)

    def profile(self, change: Change | None = None) -> Profile | None:
        return self._once(self._judge.profile, change)

    def _once(self, ask: Callable[[Any], Any], change: Change | None) -> Any:
        key = ask, change
        with self._turn:
            if key not in self._known:
                self._known[key] = ask(change)
            return self._known[key]
