"""Lists without repeats."""


def dedupe(items: list[int]) -> list[int]:
    unique = []
    for item in items:
        if item not in unique:
            unique.append(item)
    return unique
