"""The static pass: which functions may repeat work that grows with their input."""

import ast
import re
from functools import cache

from optimizer.source.analysis.loops import is_own_call, last_name, walk
from optimizer.source.analysis.names import Function
from optimizer.source.analysis.patterns import POSSIBLE, all_patterns
from optimizer.source.analysis.syntax import first_line, last_line, outline

_SILENCE = re.compile(r"#\s*optimize:\s*ignore\b")
# Without one of these, or its own name, a function repeats nothing.
_REPEATS = re.compile(r"\b(?:for|while)\b|\b(?:sum|reduce|map|filter|apply)\(|\bkey=")


def is_silenced(function: Function, lines: list[str]) -> bool:
    start = first_line(function) - 1
    above = start > 0 and lines[start - 1].lstrip().startswith("#")
    return bool(_SILENCE.search("\n".join(lines[start - above : last_line(function)])))


def suspects(tree: ast.Module, lines: list[str]) -> dict[str, dict[int, int]]:
    """For each function that has some, by its qualified name, the suspect lines' promise."""
    functions = outline(tree).functions
    by_name: dict[str, list[Function]] = {}
    for function in functions.values():
        by_name.setdefault(function.name, []).append(function)

    @cache
    def scans(name: str) -> bool:
        """Whether a call may go through a whole collection, itself or through further helpers."""
        reached, seen = list(by_name.get(name, ())), {name}
        for function in reached:
            if any(each.promise for each in all_patterns(function, repeated=True)):
                return True
            for node, _ in walk(function):
                if is_own_call(node) and (callee := last_name(node)) not in seen:
                    seen.add(callee)
                    reached += by_name.get(callee, ())
        return False

    def promise_by_line(function: Function) -> dict[int, int]:
        try:
            calls = (n for n, loops in walk(function) if loops and isinstance(n, ast.Call))
            through = {call.lineno: POSSIBLE for call in calls if scans(last_name(call))}
            patterns = sorted(all_patterns(function), key=lambda each: each.promise)
        except RecursionError:
            return {function.lineno: POSSIBLE}
        return through | {each.line: each.promise for each in patterns if each.promise}

    found = {}
    for qualname, function in functions.items():
        text = "\n".join(lines[function.lineno - 1 : last_line(function)])
        repeats = text.count(f"{function.name}(") > 1 or _REPEATS.search(text)
        if repeats and not function.name.startswith("test_") and (at := promise_by_line(function)):
            found[qualname] = dict(sorted(at.items()))
    return found
