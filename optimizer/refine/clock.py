"""The time that a job has left."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from optimizer.model.types import OutOfTime


@dataclass
class Clock:
    max_time: float
    # Ends the judge's work after so many seconds, with OutOfTime.
    within: Callable[[float], AbstractContextManager[object]] = nullcontext
    began: float = field(default_factory=time.monotonic)
    reserved: float = 0.0  # for confirming the best so far, and so counted as spent

    @property
    def seconds(self) -> float:
        return time.monotonic() - self.began + self.reserved

    @property
    def left(self) -> float:
        return max(self.max_time - self.seconds, 0.0)

    def limit(self) -> AbstractContextManager[object]:
        if not self.left:
            raise OutOfTime
        return self.within(self.left)

    @contextmanager
    def paused(self) -> Iterator[None]:
        before = time.monotonic()
        yield
        self.began += time.monotonic() - before
