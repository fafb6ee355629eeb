"""Guesses a table's schema from the columns that the body reads of it."""

import ast
from collections.abc import Iterator

from optimizer.inputs.infer.usage import Uses
from optimizer.inputs.shapes import BOOL, FLOAT, INT, Shape, contains
from optimizer.inputs.tables import table_shape
from sandbox.guest.protocol.tables import Column, Schema

# The attributes of a frame or a row that are read without a call, and are no columns.
_OWN = "loc iloc at iat index columns values shape size empty ndim dtypes T Index str dt name plot"
# Methods that take the names of columns, and those of their keywords that do.
_BY_KEY = "groupby merge join set_index drop_duplicates duplicated pivot pivot_table value_counts"
_BY_VALUE = "sort_values nlargest nsmallest dropna drop get"
_KEYWORDS = (None, "by", "on", "subset", "index", "columns", "values", "keys")


def table_guesses(definition: ast.AST, root: str | ast.Call, kind: str, pandas: str) -> list[Shape]:
    """For the parameter of that name, or for what that call reads. The likeliest come first."""
    if kind == "Series":
        schemas = [[Column(None, dtype)] for dtype in ("float64", "int64", "")]
    else:
        reads, usage = _Reads(definition, root), Uses(definition)
        types = {name: usage.shapes(uses, 1) for name, uses in reads.columns.items()}
        types = types or {"a": [FLOAT], "b": [INT]}
        schemas = [
            [
                Column(name, _dtype(shapes, number, "" if name in reads.keys else unknown))
                for name, shapes in types.items()
            ]
            for number, unknown in (("float64", "float64"), ("float64", ""), ("int64", "int64"))
        ]
    return [*dict.fromkeys(table_shape(Schema(kind, pandas, columns)) for columns in schemas)]


def _dtype(guessed: list[Shape], number: str, unknown: str) -> str:
    if any(contains(shape, "date", "datetime") for shape in guessed[:1]):
        return "datetime64[ns]"
    if guessed in ([INT], [BOOL]):
        return "int64" if guessed == [INT] else "bool"
    if guessed[0] not in (INT, FLOAT):
        return ""
    return number if FLOAT in guessed else unknown


def _texts(node: ast.AST) -> list[str]:
    parts = node.elts if isinstance(node, ast.List | ast.Tuple) else [node]
    nested = (text for part in parts if part is not node for text in _texts(part))
    is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
    return [node.value] if is_text else list(nested)  # type: ignore[attr-defined]


class _Reads:
    """Follows a table through the frames, groups and rows that come of it."""

    def __init__(self, definition: ast.AST, root: str | ast.Call) -> None:
        self._root = root
        self._names = {root} if isinstance(root, str) else set()
        self.columns: dict[str, list[ast.expr]] = {}
        self.keys: set[str] = set()
        nodes = [node for node in ast.walk(definition) if not isinstance(node, ast.expr_context)]
        self._called = {node.func for node in nodes if isinstance(node, ast.Call)}
        while more := {name for node in nodes for name in self._bound(node)} - self._names:
            self._names |= more
        made: dict[str, int] = {}
        for node in nodes:
            self._note(node, made)
        for name, line in made.items():
            if all(use.lineno > line for use in self.columns.get(name, ())):
                self.columns.pop(name, None)

    def _is_table(self, node: ast.AST) -> bool:
        """Or a row of it. A column is neither."""
        match node:
            case _ if node is self._root:
                return True
            case ast.Name(id=name):
                return name in self._names
            case ast.Subscript(slice=ast.Constant(value=str())):
                return False
            case ast.Attribute(value=ast.Name(id="self")):
                return "self" in self._names
            case ast.Attribute(value=ast.Name(), attr=name) if self._is_column(node, name):
                return False
            case ast.Call(
                func=ast.Name() | ast.Attribute(value=ast.Name(id="pd")), args=[inner, *_]
            ):
                return self._is_table(inner)
            case ast.Call(func=inner) | ast.Attribute(value=inner) | ast.Subscript(value=inner):
                return self._is_table(inner)
        return False

    def _is_column(self, node: ast.AST, name: str) -> bool:
        return node not in self._called and name not in _OWN.split()

    def _bound(self, node: ast.AST) -> Iterator[str]:
        match node:
            case (
                ast.Assign(targets=[target], value=value)
                | ast.For(target=target, iter=value)
                | ast.comprehension(target=target, iter=value)
            ) if self._is_table(value):
                last = target.elts[-1] if isinstance(target, ast.Tuple) else target
                yield from [last.id] if isinstance(last, ast.Name) else []
            case ast.Call(func=method, args=[ast.Lambda(args=taken), *_]) if self._is_table(method):
                yield from (each.arg for each in taken.args)

    def _note(self, node: ast.AST, made: dict[str, int]) -> None:
        match node:
            case ast.Subscript(value=table, slice=index, ctx=use) if self._is_table(table):
                for name in _texts(index):
                    if isinstance(use, ast.Store):
                        made.setdefault(name, node.lineno)
                    else:
                        self.columns.setdefault(name, []).append(node)
            case ast.Attribute(value=ast.Name(id=owner) as table, attr=name) if owner != "self":
                if self._is_table(table) and self._is_column(node, name):
                    self.columns.setdefault(name, []).append(node)
            case ast.Call(func=ast.Attribute(value=table, attr=method)):
                self._note_call(node, method, self._is_table(table), made)

    def _note_call(self, call: ast.Call, method: str, is_own: bool, made: dict[str, int]) -> None:
        is_joined = method == "merge" and any(map(self._is_table, call.args))
        given = [(None, each) for each in call.args] + [(k.arg, k.value) for k in call.keywords]
        if is_own and method in ("assign", "agg"):
            made.update((name, call.lineno - 1) for name, _ in given if name)
            named = [value.elts[0] for _, value in given if isinstance(value, ast.Tuple)]
            named += [key for _, value in given for key in getattr(value, "keys", ()) if key]
        elif (is_own or is_joined) and method in f"{_BY_KEY} {_BY_VALUE}".split():
            wanted = (*_KEYWORDS, "left_on" if is_own else "right_on")
            named = [value for keyword, value in given if keyword in wanted]
        else:
            return
        for name in (name for value in named for name in _texts(value)):
            # A call stands for the column only where it gives it.
            self.columns.setdefault(name, []).append(call if method == "get" else named[0])
            self.keys.update([name] * (method in _BY_KEY.split()))
