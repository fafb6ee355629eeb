"""What the user's `--assume` lets through."""

from __future__ import annotations

from types import CodeType

from ..load.subject import Subject
from ..values.signatures import signature_of


class Assumptions:
    """The user's preconditions, as a test of one set of arguments."""

    def __init__(self, subject: Subject, expressions: list[str]) -> None:
        self._subject = subject
        self._tests = [compile(text, "<assume>", "eval") for text in expressions]
        self._signature = signature_of(subject.function) if expressions else None

    def hold(self, program: CodeType) -> bool:
        if self._signature is None:
            return True
        try:
            args, kwargs = self._subject.build(program)
            bound = self._signature.bind(*args, **kwargs)
            bound.apply_defaults()
            names = {**self._subject.namespace, **bound.arguments}
            if self._subject.kind == "property":
                names["self"] = args[0]
            return all(eval(test, names) for test in self._tests)
        except Exception:
            return False
