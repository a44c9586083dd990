"""Sets one value of a filled schema to what a person typed."""

from __future__ import annotations

import copy
from datetime import date
from typing import Any

from pydantic import ValidationError

from ..engine import set_at
from ..types import ConfigError, explain
from ._copy import Leaf, as_copied, as_json, leaves, meanings, tree_of
from ._form import Form


def typed_change(form: Form, values: Any, path: str, text: str) -> dict[str, Any]:
    """The change to make to the record, in the form that `engine.changed` takes."""
    values = copy.deepcopy(values)
    try:
        set_at(values, path, text.strip())
        leaf = dict(leaves(tree_of(values, form.shape.root, form.shape)))[path]
    except (LookupError, TypeError, ValueError):
        raise ConfigError(f"The answer has no value at {path!r} that can be set.") from None
    try:
        value = _converted(leaf)
        set_at(values, path, value)
        form.validate(values)
    except ValidationError as error:
        raise ConfigError(f"{explain(error)}.") from None
    except ValueError as error:
        raise ConfigError(f"{error}.") from None
    return {f"values.{path}": value}


def _converted(leaf: Leaf) -> Any:
    if leaf.nullable and not leaf.copied:
        return None
    year = date.today().year
    found = meanings(leaf, year)
    if len(found) > 1 or found != meanings(leaf, year + 4):
        raise ValueError(f"{leaf.copied!r} is ambiguous. Write a date as 2026-03-09, and an amount as 1250.00")
    return as_json(leaf, found[0]) if found else as_copied(leaf)
