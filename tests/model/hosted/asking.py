from dataclasses import replace

from optimizer.model.types import Message, Request

KEY = "a-very-secret-key"


def asking(text="Make it faster.", **changes):
    return replace(Request((Message("user", text),), 100, 0.5, 7), **changes)
