"""The test clients of frameworks. A request through one is a call into the project."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

_VERBS = ("get", "post", "put", "patch", "delete", "head", "options")
# For each module, its client and the methods that send something.
CLIENTS = {
    "django.test.client": ("Client", _VERBS),
    "rest_framework.test": ("APIClient", _VERBS),
    "werkzeug.test": ("Client", _VERBS),
    "starlette.testclient": ("TestClient", _VERBS),
    "click.testing": ("CliRunner", ("invoke",)),
}
_CLIENT_TYPES = {f"{module}.{name}" for module, (name, _) in CLIENTS.items()}
# The rest of an answer leads back to the request, the views and their queries.
_ANSWER_TYPES = {
    "django.http.response.HttpResponseBase": ("status_code", "content", "headers"),
    "werkzeug.test.TestResponse": ("status_code", "data", "headers"),
    "httpx.Response": ("status_code", "content", "headers"),
    "click.testing.Result": ("exit_code", "output", "exception"),
}


def _names(kind: type) -> list[str]:
    return [f"{base.__module__}.{base.__qualname__}" for base in kind.__mro__]


def is_client(kind: type) -> bool:
    return not _CLIENT_TYPES.isdisjoint(_names(kind))


def answer_attributes(kind: type) -> tuple[str, ...]:
    return next(filter(None, map(_ANSWER_TYPES.get, _names(kind))), ())


def answer(value: Any, names: tuple[str, ...]) -> dict[str, Any]:
    found = {}
    for name in names:
        # A page that is not yet rendered has no content, and a streamed one has none at all.
        with suppress(Exception):
            part = getattr(value, name)
            found[name] = sorted(part.items()) if name == "headers" else part
    return found
