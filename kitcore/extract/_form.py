"""The classes that a reader fills in place of the user's own. They take values as a page writes them."""

from __future__ import annotations

import json
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, model_validator
from pydantic_core import to_json, to_jsonable_python

from ..types import Filling
from ._copy import Leaf, Tree, as_copied, as_json, leaves, mapped, meanings, tree_of
from ._shape import ITEMS, Shape

_SCALARS = {str, int, bool, Decimal, type(None)}


class _Copy(BaseModel):
    """It keeps whatever it is given, since code converts the values once it has the page beside them."""

    model_config = ConfigDict(extra="allow")
    # The user's class, if this asks for the whole of it. A tape goes by that, so that it outlives changes of form.
    stands_for: ClassVar[type[BaseModel] | None] = None

    @classmethod
    def model_validate_json(cls, json_data: str | bytes | bytearray, **_: Any) -> Self:
        try:
            values = json.loads(json_data, parse_float=Decimal)  # a float would round an amount of money
        except ValueError:
            return super().model_validate_json(json_data)  # which raises the error that callers expect
        return cls.model_validate(values)


class Form:
    """`whole` runs the schema's validators, so that a reader can ask again. `part` is for one part of a long page."""

    def __init__(self, schema: Any, name: str) -> None:
        self._adapter: TypeAdapter[Any] = TypeAdapter(schema)
        self.shape = Shape(self._adapter, name)
        self._schema = schema
        self.whole = self._class(name, part=False)
        self.part = self._class(name, part=True)

    def _class(self, name: str, *, part: bool) -> type[BaseModel]:
        sent, form = self.shape.for_model(part=part), self

        class Copy(_Copy):
            stands_for = None if part or self.shape.is_wrapped else self._schema

            @classmethod
            def model_json_schema(cls, *_: Any, **__: Any) -> dict[str, Any]:
                schema: dict[str, Any] = json.loads(json.dumps({"title": name} | sent))  # callers change it
                return schema

            @model_validator(mode="after")
            def _fits_the_schema(self) -> Self:
                if not part:
                    form._try(form.tree(self))
                return self

        Copy.__name__ = Copy.__qualname__ = name
        return Copy

    def tree(self, filling: Filling, *, part: bool = False) -> Tree:
        values: Any = filling
        if isinstance(filling, _Copy):
            values = filling.model_extra
        elif isinstance(filling, BaseModel):
            values = filling.model_dump(mode="json", by_alias=False, exclude_unset=True, round_trip=True)
        if self.shape.is_wrapped and isinstance(values, Mapping):
            values = values.get(ITEMS)
        return tree_of(_plain(values), self.shape.root, self.shape, part=part)

    def validate(self, values: Any) -> Any:
        return self._adapter.validate_json(to_json(values), by_alias=False, by_name=True)

    def dump(self, answer: Any) -> Any:
        return self._adapter.dump_python(answer, mode="json")

    def _try(self, tree: Tree) -> None:
        """The page will settle what is ambiguous, so it is enough that one way of reading the copy is valid."""
        year = _year(tree)

        def read(leaf: Leaf, pick: int, own_parsers: bool) -> Any:
            found = [] if own_parsers and leaf.has_parser else meanings(leaf, year)
            return as_json(leaf, found[pick]) if found else as_copied(leaf)

        tried: list[Any] = []
        failure = None
        for pick, own_parsers in ((0, False), (0, True), (-1, False)):
            values = mapped(tree, partial(read, pick=pick, own_parsers=own_parsers))
            if values in tried:
                continue
            tried.append(values)
            try:
                self.validate(values)
                return
            except ValidationError as error:
                failure = failure or error
        assert failure is not None
        raise failure


@lru_cache(maxsize=128)
def form_of(schema: Any, name: str) -> Form:
    return Form(schema, name)


def _year(tree: Tree) -> int:
    """The year of the copy's other dates, for one that has none."""
    this_year = date.today().year
    days = (day for _, leaf in leaves(tree) if leaf.kind == "date" for day in meanings(leaf, this_year))
    return next((day.year for day in days if day.year != this_year), this_year)


def _plain(value: Any) -> Any:
    """A reader written in Python may give dates, enums and models where a provider gives JSON."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return to_jsonable_python(value, by_alias=False)
