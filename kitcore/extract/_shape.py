"""A schema as a JSON schema whose leaves say what kind of value each is, and the two forms of it that models see."""

from __future__ import annotations

from typing import Any, TypeAlias

from pydantic import PydanticUserError, TypeAdapter
from pydantic.json_schema import GenerateJsonSchema

from ..types import ConfigError

Node: TypeAlias = dict[str, Any]
# Keys of our own in a node. No model is sent them.
KIND, NAME, INFERRED, OWN_PARSER = _OURS = "x-kind", "x-name", "x-inferred", "x-own-parser"
# Providers take only an object as a reply, so a list goes under this key.
ITEMS = "items"
_HOW = "Copy each value as the document writes it."
_PART = "This is one part of a long document. Use null for whatever this part does not state."
_CHILD_LISTS = ("anyOf", "oneOf", "allOf", "prefixItems")


class _Marking(GenerateJsonSchema):
    def mark_inferred(self, node: Node) -> Node:
        return {**node, INFERRED: True}

    def function_before_schema(self, schema: Any) -> Node:
        return super().function_before_schema(schema) | {OWN_PARSER: True}

    def function_wrap_schema(self, schema: Any) -> Node:
        return super().function_wrap_schema(schema) | {OWN_PARSER: True}

    def decimal_schema(self, schema: Any) -> Node:
        return {"type": "string", KIND: "decimal"}

    def float_schema(self, schema: Any) -> Node:
        return super().float_schema(schema) | {KIND: "float"}

    def int_schema(self, schema: Any) -> Node:
        return super().int_schema(schema) | {KIND: "strict integer" if schema.get("strict") else "integer"}

    def date_schema(self, schema: Any) -> Node:
        return super().date_schema(schema) | {KIND: "date"}

    def datetime_schema(self, schema: Any) -> Node:
        return super().datetime_schema(schema) | {KIND: "datetime"}

    def time_schema(self, schema: Any) -> Node:
        return super().time_schema(schema) | {KIND: "time"}

    def model_fields_schema(self, schema: Any) -> Node:
        node = super().model_fields_schema(schema)
        for name, field in schema["fields"].items():
            alias = field.get("validation_alias")
            for key in (
                [alias] if isinstance(alias, str) else [each[0] for each in alias or () if isinstance(each, list)]
            ):
                if key in node["properties"]:
                    node["properties"][key] = node["properties"][key] | {NAME: name}
        return node


class Shape:
    def __init__(self, adapter: TypeAdapter[Any], name: str) -> None:
        try:
            self.root: Node = adapter.json_schema(schema_generator=_Marking)
        except PydanticUserError as error:
            raise ConfigError(f"{name} has no JSON schema: {error.message}") from None
        self._definitions: dict[str, Node] = self.root.pop("$defs", {})
        self.root = self.resolved(self.root)
        self.is_wrapped = self.root.get("type") != "object"

    def resolved(self, node: Node) -> Node:
        while "$ref" in node:
            own = {key: value for key, value in node.items() if key != "$ref"}
            node = self._definitions[node["$ref"].rpartition("/")[2]] | own
        return node

    def options(self, node: Node) -> list[Node]:
        """The members of a union, or else the node itself."""
        node = self.resolved(node)
        members = node.get("anyOf") or node.get("oneOf")
        if not members:
            return [node]
        inherited = {mark: True for mark in (INFERRED, OWN_PARSER) if node.get(mark)}
        return [option | inherited for member in members for option in self.options(member)]

    def for_model(self, *, part: bool) -> Node:
        """What a reader is asked to fill: from a whole page, or from one part of it."""
        root = self._optional(self.root, ()) if part else self.root
        if self.is_wrapped:
            root = {"type": "object", "properties": {ITEMS: root}, "required": [ITEMS]}
        about = [root.get("description"), _HOW, _PART if part else None]
        root = root | {"description": " ".join(filter(None, about))}
        if self._definitions:
            root["$defs"] = self._definitions
        return _as_sent(root, inferred=False)

    def _optional(self, node: Node, within: tuple[object, ...]) -> Node:
        """A part may lack any value. The items of a list are still whole."""
        reference = node.get("$ref")
        if reference and reference in within:
            return node
        node = dict(self.resolved(node))
        node.pop("minItems", None)
        node.pop("default", None)
        if "anyOf" in node:
            node["anyOf"] = [self._optional(member, (*within, reference)) for member in node["anyOf"]]
        if "properties" in node:
            fields = {key: self._optional(child, (*within, reference)) for key, child in node["properties"].items()}
            node |= {"properties": {key: _nullable(child) for key, child in fields.items()}, "required": list(fields)}
        return node


def _nullable(node: Node) -> Node:
    if node.get("type") in ("array", "object") or {"type": "null"} in node.get("anyOf", ()):
        return node
    about = {key: node[key] for key in ("description",) if key in node}
    return {"anyOf": [{key: value for key, value in node.items() if key not in about}, {"type": "null"}], **about}


def _as_sent(node: Node, *, inferred: bool) -> Node:
    """A format would make the model convert a date, and so guess at one that is ambiguous."""
    inferred = inferred or bool(node.get(INFERRED))
    dropped = _OURS if inferred or KIND not in node else (*_OURS, "format")
    sent: Node = {}
    for key, value in node.items():
        if key in ("properties", "$defs", "patternProperties"):
            sent[key] = {name: _as_sent(child, inferred=inferred) for name, child in value.items()}
        elif key in _CHILD_LISTS:
            sent[key] = [_as_sent(child, inferred=inferred) for child in value]
        elif key in ("items", "additionalProperties", "propertyNames") and isinstance(value, dict):
            sent[key] = _as_sent(value, inferred=inferred)
        elif key not in dropped:
            sent[key] = value
    if node.get(INFERRED):
        sent["description"] = f"{sent.get('description', '')} Work this out; it need not be copied.".strip()
    return sent
