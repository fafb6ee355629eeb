"""A differential fuzzer, as one would write it with Atheris. It exits with 1 on a difference.

python atheris_harness.py TARGET [EXAMPLE...]    # beside original.py and candidate.py

Arguments are built from the fuzzer's bytes, by annotation or else in the shape of an example.
"""

import asyncio
import dataclasses
import enum
import importlib
import inspect
import io
import operator
import os
import re
import sys
import types
import typing
from collections import abc
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from typing import Any

import atheris  # type: ignore[import-untyped]

_MOST_ITEMS, _DEEPEST = 8, 6


class Builder:
    def __init__(self, data: bytes) -> None:
        self.bytes = atheris.FuzzedDataProvider(data)

    def below(self, limit: int) -> int:
        return int(self.bytes.ConsumeIntInRange(0, limit - 1))

    def of(self, hint: Any, depth: int = 0) -> Any:
        kind, parts = typing.get_origin(hint) or hint, typing.get_args(hint)
        count = range(self.below(_MOST_ITEMS) * (depth < _DEEPEST) if parts else 0)
        if kind in (typing.Union, types.UnionType):
            return self.of(parts[self.below(len(parts))], depth + 1)
        if kind is typing.Literal:
            return parts[self.below(len(parts))]
        if kind is abc.Callable:
            return lambda *_: self._called(parts[-1])
        if kind is abc.Awaitable:
            return asyncio.sleep(0, self.of(parts[0]))
        if kind is tuple and ... not in parts:
            return tuple(self.of(part, depth + 1) for part in parts)
        if kind in (dict, abc.Mapping):
            return {self.of(parts[0]): self.of(parts[1], depth + 1) for _ in count}
        if kind in (list, tuple, set, abc.Sequence, abc.Iterable):
            items = [self.of(parts[0], depth + 1) for _ in count]
            return items if inspect.isabstract(kind) else kind(items)
        if getattr(kind, "__name__", "") in ("ndarray", "NDArray"):
            item = int if "int" in str(hint) else float
            return sys.modules["numpy"].array([self.of(item) for _ in count], dtype=item)
        return self._plain(kind, depth)

    def _plain(self, kind: Any, depth: int) -> Any:
        source = self.bytes
        makers: dict[Any, abc.Callable[[], Any]] = {
            type(None): lambda: None,
            bool: source.ConsumeBool,
            int: lambda: source.ConsumeInt((1, 2, 4, 8)[self.below(4)]),
            float: lambda: source.ConsumeFloat() if self.below(2) else self.of(int) / 4,
            str: lambda: source.ConsumeUnicodeNoSurrogates(self.below(40)),
            bytes: lambda: source.ConsumeBytes(self.below(40)),
            typing.BinaryIO: lambda: io.BytesIO(source.ConsumeBytes(source.remaining_bytes())),
            Decimal: lambda: Decimal(self.of(int)) / 100,
            timedelta: lambda: timedelta(minutes=source.ConsumeInt(2)),
            date: lambda: date(2024, 1, 1) + timedelta(source.ConsumeInt(1 + self.below(2))),
            datetime: lambda: (
                datetime(2024, 1, 1, tzinfo=(None, UTC)[self.below(2)]) + self.of(timedelta)
            ),
            Any: lambda: self.of(int | str | None | list[Any] | dict[str, Any], depth + 1),
        }
        if kind in makers:
            return makers[kind]()
        if issubclass(kind, enum.Enum):
            return list(kind)[self.below(len(kind))]
        has_fields = dataclasses.is_dataclass(kind) or issubclass(kind, tuple | dict)
        hints = typing.get_type_hints(kind if has_fields else kind.__init__)
        hints.pop("return", None)
        return kind(**{name: self.of(hint, depth + 1) for name, hint in hints.items()})

    def _called(self, result: Any) -> Any:
        if self.below(8) == 7:
            raise (KeyError, ValueError, OSError)[self.below(3)]
        return self.of(result)

    def like(self, example: Any) -> Any:
        if isinstance(example, dict):
            return {key: self.like(value) for key, value in example.items()}
        if type(example) is list and example:
            picks = (example[self.below(len(example))] for _ in range(self.below(_MOST_ITEMS)))
            return list(map(self.like, picks))
        if type(example) is tuple:
            return tuple(map(self.like, example))
        if type(example).__name__ in ("DataFrame", "Series"):
            rows = [self.below(len(example)) for _ in range(self.below(_MOST_ITEMS))]
            return example.take(rows).map(self.like)
        is_plain = type(example) in (bool, int, float, str)
        return self.of(type(example)) if is_plain and self.below(2) else example


def outcome(module: types.ModuleType, target: str, examples: list[str], data: bytes) -> str:
    function, builder = operator.attrgetter(target)(module), Builder(data)
    function = getattr(function, "fget", function)
    hints = typing.get_type_hints(function)
    hints["self"] = getattr(module, target.partition(".")[0])
    try:
        if examples and builder.below(2):
            names = vars(module) | {target: lambda *arguments: arguments}
            given = eval(examples[builder.below(len(examples))], names)
            arguments = list(map(builder.like, given))
        else:
            arguments = [builder.of(hints[n]) for n in inspect.signature(function).parameters]
    except Exception:
        return ""
    try:
        result = function(*arguments)
        result = asyncio.run(result) if inspect.iscoroutine(result) else result
        result = list(result) if inspect.isgenerator(result) else result
    except Exception as error:
        result = error
    return re.sub(r" at 0x\w+", "", repr((result, arguments))).replace(module.__name__, "")


def main() -> None:
    target, *examples = sys.argv[1:]
    sys.path.insert(0, ".")
    atheris.enabled_hooks.add("RegEx")
    atheris.enabled_hooks.add("str")
    with atheris.instrument_imports(include=["original", "candidate"]):
        modules = [importlib.import_module(name) for name in ("original", "candidate")]

    def compare(data: bytes) -> None:
        if len(found := {outcome(each, target, examples, data) for each in modules}) > 1:
            print("Given:", *found, flush=True)
            os._exit(1)

    atheris.Setup([sys.argv[0], "-seed=1", "-use_value_profile=1"], compare)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
