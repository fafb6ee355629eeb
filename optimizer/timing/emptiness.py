"""Tells an argument with nothing in it, on which a call may do no work at all."""

from optimizer.inputs.recipes import COLLECTIONS, Node, Recipe


def is_empty(recipe: Recipe) -> bool:
    """An empty collection, one of nothing but such, or an array that is made of one."""
    if not isinstance(recipe, Node):
        return False
    is_array = recipe.kind == "form" and ".array(" in recipe.text
    return (recipe.kind in (*COLLECTIONS, "shared") or is_array) and all(
        map(is_empty, recipe.parts)
    )
