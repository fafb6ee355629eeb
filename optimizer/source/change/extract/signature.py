"""Whether two definitions are called in the same way, and whether they say the same."""

import ast

from optimizer.source.analysis.names import Definition, Function
from optimizer.source.analysis.syntax import is_string


def signature(function: Function) -> str:
    """The parameters with their defaults, less annotations."""
    args = function.args

    def bare(parameter: ast.arg) -> ast.arg:
        return ast.arg(parameter.arg)

    return ast.unparse(
        ast.arguments(
            posonlyargs=list(map(bare, args.posonlyargs)),
            args=list(map(bare, args.args)),
            vararg=args.vararg and bare(args.vararg),
            kwonlyargs=list(map(bare, args.kwonlyargs)),
            kw_defaults=args.kw_defaults,
            kwarg=args.kwarg and bare(args.kwarg),
            defaults=args.defaults,
        )
    )


def decorators(definition: Definition) -> list[str]:
    return [f"@{ast.unparse(decorator)}" for decorator in definition.decorator_list]


def meaning(statement: ast.stmt) -> str:
    """Equal for statements that differ only in layout, or in a function's docstring and types."""
    if not isinstance(statement, Function):
        return ast.dump(statement)
    body = [ast.dump(each) for each in statement.body if not is_string(each)]
    head = [type(statement).__name__, statement.name, signature(statement), *decorators(statement)]
    return "\n".join(head + body)
