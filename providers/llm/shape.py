"""The Pydantic schema of a reply, in the form that instructor and the providers take."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import instructor
from pydantic import BaseModel, ConfigDict, PydanticUserError, create_model

from kitcore.types import UNSURE, ConfigError, Question


@dataclass(frozen=True, eq=False)
class Shape:
    """`longest` is the most characters that a valid reply needs, if the schema bounds that."""

    model: type[BaseModel]
    schema: dict[str, Any]
    text: str
    longest: int | None
    # Whether the reply is one label with no JSON around it, and whether OpenAI's strict mode takes the schema as it is.
    bare: bool = False
    strict: bool = False


def _shape(
    name: str, base: type[BaseModel] | None, schema: dict[str, Any], fields: dict[str, Any], **how: bool
) -> Shape:
    class Flat(instructor.OpenAISchema):  # type: ignore[misc, valid-type, unused-ignore]
        @classmethod
        def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
            return {"title": name, **schema}

    bases: Any = (Flat, base) if base else Flat
    config = None if base else ConfigDict(extra="forbid")
    model = create_model(name, __base__=bases, __config__=config, **fields)
    return Shape(model, schema, json.dumps(schema, ensure_ascii=False, separators=(",", ":")), _longest(schema), **how)


@lru_cache(maxsize=512)
def for_questions(questions: tuple[Question[Any], ...], bare: bool) -> Shape:
    """One required key for each passage, numbered from 1, so that no id can be missing, extra or repeated."""
    labels = {str(n): (*map(str, question.labels), UNSURE) for n, question in enumerate(questions, 1)}
    properties = {key: {"type": "string", "enum": list(values)} for key, values in labels.items()}
    schema = {"type": "object", "properties": properties, "required": list(labels), "additionalProperties": False}
    fields = {key: (Literal[values], ...) for key, values in labels.items()}
    return _shape("Labels", None, schema, fields, bare=bare, strict=True)


@lru_cache(maxsize=128)
def for_model(model: type[BaseModel]) -> Shape:
    try:
        schema = model.model_json_schema()
    except PydanticUserError as error:
        raise ConfigError(f"{model.__name__} has no JSON schema: {error.message}") from None
    definitions, recursive = schema.pop("$defs", {}), set[str]()
    flat = _inlined(schema, definitions, (), recursive)
    if flat.get("type") != "object":
        raise ConfigError(f"Providers take only an object as a reply. Put {model.__name__} in a field of a model.")
    if recursive:
        flat["$defs"] = definitions
    return _shape(re.sub(r"[^\w-]", "_", model.__name__, flags=re.ASCII)[:64], model, flat, {})


def _inlined(
    node: dict[str, Any], definitions: dict[str, Any], open_: tuple[str, ...], recursive: set[str]
) -> dict[str, Any]:
    """Without `$ref`, which many providers reject, and without the titles that only cost tokens."""
    if "$ref" in node:
        name = node["$ref"].rpartition("/")[2]
        if name in open_:
            recursive.add(name)
            return node
        own = {key: value for key, value in node.items() if key != "$ref"}
        return _inlined(definitions[name] | own, definitions, (*open_, name), recursive)

    def inline(child: Any) -> Any:
        return _inlined(child, definitions, open_, recursive) if isinstance(child, dict) else child

    flat: dict[str, Any] = {}
    for key, value in node.items():
        if key in ("properties", "patternProperties"):
            flat[key] = {name: inline(child) for name, child in value.items()}
        elif key in ("anyOf", "oneOf", "allOf", "prefixItems"):
            flat[key] = list(map(inline, value))
        elif key in ("items", "additionalProperties", "propertyNames"):
            flat[key] = inline(value)
        elif key not in ("title", "discriminator"):
            flat[key] = value
    return flat


def _longest(schema: dict[str, Any]) -> int | None:
    if "enum" in schema or "const" in schema:
        return max(len(json.dumps(value)) for value in schema.get("enum") or [schema["const"]])
    if schema.get("type") in ("boolean", "null"):
        return len("false")
    if schema.get("additionalProperties"):
        return None
    parts = schema.get("properties") or dict(enumerate(schema.get("anyOf", ())))
    sizes = [_longest(part) for part in parts.values()]
    if not sizes or None in sizes:
        return None
    # Each key has its quotes, and may have a line and an indent of its own.
    return sum(size + len(str(key)) + 10 for key, size in zip(parts, sizes, strict=True) if size)
