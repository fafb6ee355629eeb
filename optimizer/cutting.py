"""Shortens long values for a prompt or a report."""


def shortened(text: str, limit: int) -> str:
    return min(text, f"{text[:limit]}... ({len(text) - limit:,} more characters)", key=len)


def where_it_differs(text: str, other: str, limit: int) -> str:
    """Shortened so that the first place where it differs from `other` is in view."""
    unequal = (n for n, (a, b) in enumerate(zip(text, other, strict=False)) if a != b)
    start = next(unequal, min(len(text), len(other))) - limit // 2
    if start <= 0 or max(len(text), len(other)) <= limit or text == other:
        return shortened(text, limit)
    return f"({start:,} equal characters) ...{shortened(text[start:], limit)}"
