"""Whether two definitions are called in the same way, and whether they say the same."""

import ast

from optimizer.source.analysis.names import Definition, Function, defaults_of, parameters
from optimizer.source.analysis.syntax import is_string
from optimizer.source.change.extract.rewrite import Refusal

_INSIDE = "To memoise, put the cache on a helper defined inside the call."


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
    return "\n".join([call_form(statement), *body])


def call_form(function: Function) -> str:
    """All of the header that a caller can tell."""
    kind = type(function).__name__
    return "\n".join([kind, function.name, signature(function), *decorators(function)])


def check_header(original: Function, written: Function, *, lenient: bool) -> None:
    name = original.name
    if type(original) is not type(written):
        keyword = "async def" if isinstance(original, ast.AsyncFunctionDef) else "def"
        raise Refusal(f"Whether `{name}` is async changed. Define it with `{keyword}`.")
    if signature(original) != signature(written) and not (
        lenient
        and parameter_names(original) == parameter_names(written)
        and not _adds_defaults(original, written)
    ):
        raise Refusal(
            f"The parameters of `{name}` changed. Keep exactly `{name}({signature(original)})`, "
            "and give a helper any further parameters."
        )
    before, after = decorators(original), decorators(written)
    if before != after and not (lenient and set(after) <= set(before)):
        advice = f"Keep exactly `{' '.join(before)}`." if before else "It must have none."
        caches = any("cache" in each for each in set(after) - set(before))
        raise Refusal(f"The decorators of `{name}` changed. {advice}" + f" {_INSIDE}" * caches)


def _adds_defaults(original: Function, written: Function) -> bool:
    return not _defaults(written).items() <= _defaults(original).items()


def _defaults(function: Function) -> dict[str, str]:
    return {name: ast.dump(default) for name, default in defaults_of(function).items()}


def parameter_names(function: Function) -> list[str]:
    return [parameter.arg for parameter in parameters(function)]
