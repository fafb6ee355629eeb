def dedupe(items: list[int]) -> list[int]:
    return list(items)
