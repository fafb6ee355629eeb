"""Writes what a call did much as Python would print it."""

from typing import Any

from optimizer.execution.outcome import Garbled, Outcome, Part, Status, Tree

_DEEPEST = 30
_MOST_VALUES = 20_000
_BRACKETS = {"list": "[{}]", "tuple": "({})", "set": "{{{}}}", "dict": "{{{}}}"}
_PHRASES = {
    "arguments": "leaves the arguments as {}",
    "held": "leaves the objects passed in as {}",
    "callbacks": "calls back with (callback, args, kwargs) = {}",
    "progress": "before each item has (items left in each iterator, callbacks, effects) = {}",
    "meanwhile": "before each item has (arguments, changed globals) = {}",
    "steps": "yields, as they are at that moment, {}",
    "end": "ends with the value {}",
    "stdout": "prints {}",
    "stderr": "prints to standard error {}",
    "warnings": "warns {}",
    "logs": "logs {}",
    "files": "leaves the files {}",
    "globals": "sets the globals {}",
    "random": "leaves as the next random draw {}",
    "settings": "changes the settings {}",
}


def display(outcome: Outcome, aspect: str) -> str:
    """How the call ended, and the aspect in which it differs from the other version's."""
    match outcome.status:
        case Status.TIMED_OUT:
            return "runs out of time"
        case Status.CRASHED:
            return f"crashes: {outcome.facts.error}"
    try:
        return _display(outcome, outcome.tree(), aspect)
    except (TypeError, IndexError, KeyError, AttributeError, ValueError) as error:
        raise Garbled from error


def written(tree: Tree, value: Any) -> str:
    return _Writer(tree, set()).write(value)


def _display(outcome: Outcome, tree: Tree, aspect: str) -> str:
    aspects = tree.aspects
    if aspect == "lazy":
        return str(not aspects["lazy"])
    if aspect == "aliasing":
        writer = _Writer(tree, _shared(tree))
        result = writer.write(aspects.get("result", aspects.get("items")))
        return f"{result} from the arguments {writer.arguments()} (equal marks are one object)"
    writer, said = _Writer(tree, set()), []
    if "result" in aspects:
        said.append(writer.write(aspects["result"]))
    if "items" in aspects:
        said.append(f"yields {writer.write(aspects['items'])}")
    if error := outcome.facts.error:
        text, state = (
            tree.parts[aspects["message"][0]].items if "message" in aspects else ("", None)
        )
        extra = f", {writer.write(state)}" if state and tree.parts[state[0]].items else ""
        said.append(f"raises {error}({text!r}{extra})")
    if aspect == "arguments":
        said.append(_PHRASES[aspect].format(writer.arguments()))
    elif aspect in _PHRASES:
        said.append(
            _PHRASES[aspect].format(
                writer.write(aspects[aspect]) if aspect in aspects else "nothing"
            )
        )
    return ", and ".join(said)


def _shared(tree: Tree) -> set[int]:
    """The mutable nodes that the result and the arguments reach more than once."""
    queue = [tree.aspects.get(aspect) for aspect in ("result", "items", "arguments")]
    seen, shared = set(), set()
    for value in queue:
        if isinstance(value, list):
            part = tree.parts[value[0]]
            if value[0] not in seen:
                seen.add(value[0])
                queue += [*part.items, *part.attributes.values()]
            elif part.mutable:
                shared.add(value[0])
    return shared


class _Writer:
    def __init__(self, tree: Tree, marked: set[int]) -> None:
        self._tree = tree
        self._marks = {number: f"#{mark}" for mark, number in enumerate(sorted(marked), 1)}
        self._budget = _MOST_VALUES

    def arguments(self) -> str:
        args, kwargs = (
            self._tree.parts[n]
            for [n] in self._tree.parts[self._tree.aspects["arguments"][0]].items
        )
        named = [
            f"{k}={self._argument(v)}"
            for k, v in zip(kwargs.items[::2], kwargs.items[1::2], strict=True)
        ]
        return f"({', '.join([*map(self._argument, args.items), *named])})"

    def _argument(self, value: Any) -> str:
        """A large one must not crowd out the one that differs."""
        self._budget = _MOST_VALUES
        return self.write(value)

    def write(self, value: Any, above: tuple[int, ...] = ()) -> str:
        self._budget -= 1
        if not isinstance(value, list):
            return repr(value)
        number = value[0]
        if number in above or len(above) > _DEEPEST or self._budget < 0:
            return "..."
        return self._part(self._tree.parts[number], (*above, number)) + self._marks.get(number, "")

    def _part(self, part: Part, above: tuple[int, ...]) -> str:
        name = part.type.rpartition(".")[2]
        if part.kind == "leaf":
            text = str(part.items[0])
            if text.lstrip("-").startswith("0x"):
                text = str(int(text, 16)) if len(text) < 3000 else text
                return text if name == "int" else f"{name}({text})"
            return text
        if part.kind in ("opaque", "code"):
            return f"<{part.type}>"
        items = [self.write(item, above) for item in part.items[: max(self._budget, 0)]]
        if part.kind == "mapping":
            items = [f"{key}: {value}" for key, value in zip(items[::2], items[1::2], strict=False)]
        inside = ", ".join(items + ["..."] * (self._budget < 0))
        if part.type in _BRACKETS and (items or name != "set"):
            return _BRACKETS[name].format(inside + "," * (name == "tuple" and len(items) == 1))
        pieces = (
            [_BRACKETS["dict" if part.kind in ("mapping", "set") else "list"].format(inside)]
            if items
            else []
        )
        memory = part.attributes.get("<memory>")
        pieces += [
            f"{key}={self.write(value, above)}"
            for key, value in part.attributes.items()
            if not key.startswith("<") and (key, value) != ("writeable", True)
        ]
        return f"{name}({', '.join(pieces)})" + (self._marks.get(memory[0], "") if memory else "")
