"""Lists without repeats."""


def dedupe(items: list[int]) -> list[int]:
    return list(dict.fromkeys(items))
