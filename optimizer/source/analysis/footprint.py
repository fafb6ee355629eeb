"""The project's code that a function depends on, as far as its syntax shows."""

import ast
from collections.abc import Iterable, Iterator

from optimizer.source.analysis.names import Definition, Import, absolute_name, imported, reads
from optimizer.source.analysis.syntax import bindings, is_main_guard, parse, reachable, statements
from optimizer.source.change.extract.signature import meaning
from optimizer.source.project.roots import module_file
from optimizer.source.target import readable_tree
from optimizer.source.types import Target

# A module by its dotted name, and a name in it.
_Reference = tuple[str, str]


def substance(target: Target) -> frozenset[str]:
    """Differs where the function does, or a helper in its file, or a constant or an import."""
    used = reachable(parse(target.text), target.qualname)
    own = [each for each in used if isinstance(each, Definition)]
    names = set().union(*(_running_reads(each) for each in used))
    constants = _Closure(target, definitions=False).of(names, own)
    return frozenset([*map(meaning, used), *constants])


def _running_reads(statement: ast.stmt) -> set[str]:
    """Without a function's annotations, a change to which is no change."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        defaults = filter(None, [*statement.args.defaults, *statement.args.kw_defaults])
        return reads(statement) & reads(*statement.body, *statement.decorator_list, *defaults)
    return reads(statement)


class _Closure:
    def __init__(self, target: Target, *, definitions: bool) -> None:
        self._target = target
        self._definitions = definitions
        self._modules = {target.module: (target.path, parse(target.text))}

    def of(self, names: Iterable[str], users: list[Definition]) -> Iterator[str]:
        # `config.LIMIT` needs `LIMIT` of whatever module `config` turns out to be.
        attributes = _attributes(users)
        pending = [(self._target.module, name) for name in names]
        seen: set[_Reference] = set()
        expanded: set[ast.stmt] = set()
        modules: set[str] = set()
        while pending:
            reference = module, name = pending.pop()
            if reference not in seen:
                seen.add(reference)
                for statement in self._binders(module, name):
                    origins = self._origins(module, name, statement)
                    yield from (f"{name} is {origin}" for origin in origins)
                    modules.update(origins)
                    pending += (_split(origin) for origin in origins)
                    if not isinstance(statement, Import) and statement not in expanded:
                        expanded.add(statement)
                        yield ast.dump(statement)
                        attributes |= _attributes([statement])
                        pending += ((module, each) for each in reads(statement))
            if not pending:
                modules |= {f"{each}.{part}" for each in modules for part in attributes}
                modules = set(filter(self._open, modules))
                pending = list({(each, part) for each in modules for part in attributes} - seen)

    def _binders(self, module: str, name: str) -> list[ast.stmt]:
        if not self._open(module):
            return []
        found = bindings(self._modules[module][1])
        return [
            statement
            for statement in found.get(name) or found.get("*", ())
            if not is_main_guard(statement)
            and (self._definitions or not isinstance(statement, Definition))
        ]

    def _origins(self, module: str, name: str, binder: ast.stmt) -> list[str]:
        """The absolute names that an import in this statement gives to `name`."""
        file_name = self._modules[module][0].name
        origins = []
        for statement in statements([binder]):
            names = imported(statement) if isinstance(statement, Import) else {}
            if origin := names.get(name) or names.get("*", "").replace("*", name):
                origins.append(absolute_name(origin, module, file_name))
        return origins

    def _open(self, module: str) -> bool:
        """Whether it is a readable module of the project's."""
        if module and module not in self._modules:
            path = module_file(self._target.project, module)
            if path and (tree := readable_tree(path)):
                self._modules[module] = path, tree
        return module in self._modules


def _split(origin: str) -> _Reference:
    module, _, name = origin.rpartition(".")
    return module, name


def _attributes(code: Iterable[ast.AST]) -> set[str]:
    return {
        node.attr for each in code for node in ast.walk(each) if isinstance(node, ast.Attribute)
    }
