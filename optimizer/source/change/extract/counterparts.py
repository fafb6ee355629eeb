"""Finds, for each of a candidate's statements, the statement of the file that it stands for."""

import ast
from collections.abc import Iterator, Mapping, Sequence

from optimizer.source.analysis.names import (
    Definition,
    Function,
    Import,
    binds,
    dotted_name,
    header,
    parameters,
    walk_scope,
)
from optimizer.source.analysis.syntax import (
    decorator_names,
    is_main_guard,
    is_string,
    mutates,
    on_import,
    outline,
    statements,
)
from optimizer.source.change.extract.rewrite import EditedFile, Refusal, Rewrite
from optimizer.source.change.extract.signature import call_form, decorators, meaning


class Counterparts:
    """Enters into the rewrite what it finds. A scope is a class's name, or "" for the module."""

    def __init__(self, file: EditedFile, rewrite: Rewrite, owners: Mapping[int, str]) -> None:
        """`owners` has the scopes of the candidate's definitions on some lines."""
        self._file = file
        self._outline = outline(file.tree)
        self._rewrite = rewrite
        self._owners = owners

    def definitions(self, tree: ast.Module, home: str) -> list[ast.stmt]:
        """Pairs the classes, their members and the functions, and returns the module's rest.

        A bare method that the file does not place goes to the class `home`.
        """
        written: dict[str, list[ast.stmt]] = {"": []}
        for scope, statement in self._scoped(tree.body, "", home):
            written.setdefault(scope, []).append(statement)
        rest = {scope: self._differing(scope, body) for scope, body in written.items()}
        for scope in filter(None, rest):
            if new := [each for each in self.others(scope, rest[scope]) if binds(each)]:
                self._rewrite.members[self._outline.classes[scope]] = new
        return rest[""]

    def others(self, scope: str, written: Sequence[ast.stmt]) -> list[ast.stmt]:
        """Pairs assignments and blocks, and returns the statements that stand for none."""
        originals = _by_head(self._originals(scope))
        for head, alike in _by_head(written).items():
            if head and head in originals:
                if len(alike) != len(originals[head]):
                    raise unplaced(alike[0], self._file)
                self._rewrite.replaced.update(zip(originals[head], alike, strict=True))
        paired = set(self._rewrite.replaced.values())
        return [each for each in written if each not in paired]

    def _originals(self, scope: str) -> list[ast.stmt]:
        body = self._outline.classes[scope].body if scope else self._file.tree.body
        every = [*on_import(body), *filter(is_main_guard, body)]
        return [each for each in every if each not in self._rewrite.removed]

    def _scoped(
        self, body: list[ast.stmt], scope: str, home: str
    ) -> Iterator[tuple[str, ast.stmt]]:
        known = {each.name for each in self._originals(scope) if isinstance(each, Definition)}
        bound: set[str] = set()
        for statement in self._unwrapped(body, scope, known):
            name = ".".join(filter(None, [scope, getattr(statement, "name", "")]))
            if isinstance(statement, ast.Delete) and self._removes(statement, scope, bound):
                continue
            bound |= binds(statement)
            if isinstance(statement, ast.ClassDef):
                original = self._outline.classes.get(name)
                if original and original not in self._rewrite.removed:
                    # A class that only frames its methods may leave out bases and decorators.
                    head = [*map(ast.dump, header(statement))]
                    if head and head != [*map(ast.dump, header(original))]:
                        self._rewrite.replaced[original] = statement
                    yield from self._scoped(statement.body, name, home)
                    continue
                if any(each.lineno in self._owners for each in statement.body):
                    yield from self._scoped(statement.body, home, home)
                    continue
            if isinstance(statement, Function):
                yield self._scope_of(statement, scope, known, home), statement
            elif not is_string(statement):
                yield scope, statement

    def _unwrapped(self, body: list[ast.stmt], scope: str, known: set[str]) -> Iterator[ast.stmt]:
        """Opens the blocks, such as `if` and `try`, that hold methods or the file's definitions."""
        for statement in body:
            inside = list(statements([statement]))[1:]
            if is_main_guard(statement) or not any(
                each.name in known or each.lineno in self._owners or _is_method(each)
                for each in inside
                if isinstance(each, Definition)
            ):
                yield statement
                continue
            # Opening a block would lose a change to its condition.
            if _head(statement) not in {"", "If True", *map(_head, self._originals(scope))}:
                raise unplaced(statement, self._file)
            nested = {part for each in inside for part in list(statements([each]))[1:]}
            yield from self._unwrapped([s for s in inside if s not in nested], scope, known)

    def _scope_of(self, function: Function, scope: str, known: set[str], home: str) -> str:
        if (owner := self._owners.get(function.lineno)) is not None:
            if owner and owner not in self._outline.classes:
                raise Refusal(f"{self._file.path} has no class `{owner}`. Write the whole class.")
            return owner
        if scope or function.name in known or not _is_method(function):
            return scope
        classes = [
            c for c in self._outline.classes if f"{c}.{function.name}" in self._outline.functions
        ]
        if home and (home in classes or len(classes) != 1):
            return home
        if len(classes) != 1:
            raise Refusal(f"Which class is `{function.name}` for? Write it inside its class.")
        return classes[0]

    def _removes(self, statement: ast.Delete, scope: str, bound: set[str]) -> bool:
        """`del name` removes the file's definition, unless the candidate has just bound it."""
        removed: list[tuple[ast.stmt, str]] = []
        for written in map(dotted_name, statement.targets):
            owner, _, name = f"{scope}.{written}".lstrip(".").rpartition(".")
            if written in bound or (owner and owner not in self._outline.classes):
                return False
            originals = self._originals(owner)
            if any(ast.dump(s) == ast.dump(statement) for s in originals if type(s) is ast.Delete):
                return False
            inner: set[ast.stmt] = set()
            for each in originals:
                fills = name in mutates(walk_scope(each)) and not is_main_guard(each)
                if each not in inner and (fills or (name in binds(each) and _is_simple(each))):
                    removed.append((each, name))
                    inner.update(statements([each]))
        for each, name in removed:
            self._rewrite.removed.setdefault(each, set()).add(name)
        return bool(removed)

    def _differing(self, scope: str, written: Sequence[ast.stmt]) -> list[ast.stmt]:
        """Pairs the functions. Returns those that are new, and other statements that differ."""
        originals = self._originals(scope)
        functions = _by_head([each for each in originals if isinstance(each, Function)])
        settled: set[ast.stmt] = set()
        for head, alike in _by_head([s for s in written if isinstance(s, Function)]).items():
            if head in functions:
                # Where the candidate has more of a name than the file, its last ones count.
                settled.update(alike)
                for old, new in zip(reversed(functions[head]), reversed(alike), strict=False):
                    assert isinstance(old, Function) and isinstance(new, Function)
                    self._pair(old, new)
        present = {meaning(each) for each in originals if not isinstance(each, Definition)}
        return [
            each
            for each in written
            if each not in settled and (isinstance(each, Import) or meaning(each) not in present)
        ]

    def _pair(self, original: Function, written: Function) -> None:
        if original in self._rewrite.bodies or is_stub(written):
            return
        if call_form(original) != call_form(written):
            self._rewrite.replaced[original] = written
        elif meaning(original) != meaning(written):
            self._rewrite.bodies[original] = written


def unplaced(statement: ast.stmt, file: EditedFile) -> Refusal:
    start = ast.unparse(statement).partition("\n")[0]
    return Refusal(
        f"It is unclear where `{start}` goes in {file.path}. Give this edit as a unified diff."
    )


def _by_head(body: Sequence[ast.stmt]) -> dict[str, list[ast.stmt]]:
    found: dict[str, list[ast.stmt]] = {}
    for statement in body:
        found.setdefault(_head(statement), []).append(statement)
    return found


def _head(statement: ast.stmt) -> str:
    """What tells a statement from the others of its scope, in any version. May be empty."""
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name):
            roles = {"setter", "deleter", "overload"}.intersection(decorator_names(statement))
            return " ".join(["def", name, *(decorators(statement) if name == "_" else roles)])
        case ast.Assign(targets=[target, *_]) | ast.AnnAssign(target=target):
            return f"{ast.unparse(target)} ="
        case ast.For(iter=part) | ast.While(test=part) | ast.If(test=part) | ast.With([part, *_]):
            return f"{type(statement).__name__} {ast.unparse(part)}"
    return ""


def _is_simple(statement: ast.stmt) -> bool:
    return isinstance(statement, Definition) or not hasattr(statement, "body")


def is_stub(function: Function) -> bool:
    """Whether the body is only `...`, which stands for "as it was"."""
    match [each for each in function.body if not is_string(each)]:
        case [ast.Expr(value=ast.Constant(value=value))]:
            return value is Ellipsis
    return False


def _is_method(statement: ast.stmt) -> bool:
    return isinstance(statement, Function) and (
        [each.arg for each in parameters(statement)[:1]] in (["self"], ["cls"])
        or "staticmethod" in decorator_names(statement)
    )
