"""The JSON Schema of the events, made from their types. Run this module to print it."""

import json
from typing import Any

from pydantic import TypeAdapter

from optimizer.events import NAMES, SCHEMA, Event
from optimizer.record.encoding import LEFT_OUT


def event_schema() -> dict[str, Any]:
    schema = TypeAdapter(Event).json_schema(mode="serialization")
    definitions = schema["$defs"]
    for kind, name in NAMES.items():
        definition = definitions[kind.__name__]
        envelope = {"schema": {"const": SCHEMA}, "event": {"const": name}}
        definition["properties"] = envelope | definition["properties"]
    for definition in definitions.values():
        if "properties" in definition:
            definition["properties"] = {
                name: {
                    key: value for key, value in field.items() if key not in {"title", "default"}
                }
                for name, field in definition["properties"].items()
                if name not in LEFT_OUT
            }
            definition["required"] = list(definition["properties"])
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "One line of `optimize --events`",
        "anyOf": schema["anyOf"],
        "$defs": definitions,
    }


if __name__ == "__main__":
    print(json.dumps(event_schema(), indent=1))
