"""The Pydantic schema of a reply, in the form that instructor and the providers take."""

from __future__ import annotations

import json
import re
from functools import lru_cache
from typing import Any, ClassVar, Literal, Self

import instructor
from pydantic import BaseModel, ConfigDict, PydanticUserError, create_model

from kitcore.types import UNSURE, ConfigError, Question


class _Flat(instructor.ResponseSchema):  # type: ignore[misc, valid-type, unused-ignore]
    """Shows instructor a schema that was made ready once, in place of pydantic's own."""

    model_config = ConfigDict(extra="forbid")
    flat: ClassVar[dict[str, Any]]

    @classmethod
    def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
        return {"title": cls.__name__, **cls.flat}


class _Page(_Flat):
    """instructor would validate a subclass of the user's class, which is neither equal to it nor can be pickled."""

    form: ClassVar[type[BaseModel]]
    filled: Any

    @classmethod
    def model_validate_json(cls, json_data: Any, **_: Any) -> Self:
        return cls(filled=cls.form.model_validate_json(json_data))


class Shape:
    """`bare` is one label with no JSON around it."""

    def __init__(self, model: Any, schema: dict[str, Any], *, bare: bool = False) -> None:
        model.flat = schema
        self.model = model
        self.name: str = model.__name__
        self.schema = schema
        self.text = json.dumps(schema, ensure_ascii=False, separators=(",", ":"))
        self.bare = bare
        self.page = issubclass(model, _Page)
        # The user's own class, if this is a form of it. What is stored goes by that, and so outlives changes of form.
        original = getattr(model.form, "stands_for", None) if self.page else None
        self.original = original if hasattr(original, "model_json_schema") else None


@lru_cache(maxsize=512)
def for_questions(questions: tuple[Question[Any], ...], bare: bool) -> Shape:
    """One required key for each passage, numbered from 1, so that no id can be missing, extra or repeated."""
    labels = {str(n): (*map(str, question.labels), UNSURE) for n, question in enumerate(questions, 1)}
    properties = {key: {"type": "string", "enum": list(values)} for key, values in labels.items()}
    schema = {"type": "object", "properties": properties, "required": list(labels), "additionalProperties": False}
    fields: dict[str, Any] = {key: (Literal[values], ...) for key, values in labels.items()}
    return Shape(create_model("Labels", __base__=_Flat, **fields), schema, bare=bare)


@lru_cache(maxsize=128)
def for_model(model: type[BaseModel]) -> Shape:
    try:
        schema = dict(model.model_json_schema())
    except PydanticUserError as error:
        raise ConfigError(f"{model.__name__} has no JSON schema: {error.message}") from None
    definitions, recursive = schema.pop("$defs", {}), set[str]()
    flat = _inlined(schema, definitions, (), recursive)
    if flat.get("type") != "object":
        raise ConfigError(f"Providers take only an object as a reply. Put {model.__name__} in a field of a model.")
    if recursive:
        flat["$defs"] = definitions
    page = create_model(re.sub(r"[^\w-]", "_", model.__name__, flags=re.ASCII)[:64], __base__=_Page)
    page.form = model
    return Shape(page, flat)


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
