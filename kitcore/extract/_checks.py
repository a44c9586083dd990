"""What a schema's author can say about it: which values a model may compose, and what must hold between them."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple, TypeVar

from pydantic import BaseModel

from ..types import WHOLE_ANSWER, ConfigError, Doubt

MethodT = TypeVar("MethodT", bound=Callable[[Any], object])


class Inferred:
    """`Annotated[str, Inferred]`: the model may compose this value, so it need not be on the page."""

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
        # The user's own JSON schema is left as it is.
        mark = getattr(handler.generate_json_schema, "mark_inferred", None)
        return mark(handler(schema)) if mark else handler(schema)


def check(*fields: str) -> Callable[[MethodT], MethodT]:
    """Marks a method of a schema as a check. If it is false, these fields go to review with its docstring as reason.

    It may return `NotImplemented` where it has nothing to go on. It has then neither passed nor failed.
    """
    if not all(isinstance(field, str) for field in fields):
        raise ConfigError('check takes the names of fields, as in @kitcore.check("total").')

    def mark(method: MethodT) -> MethodT:
        vars(method)["checked_fields"] = fields
        return method

    return mark


class Outcome(NamedTuple):
    passed: int
    failed: list[Doubt]


def run_checks(answer: object) -> Outcome:
    """The checks of the answer, and of every model inside it."""
    passed, failed = 0, []
    for path, model in _models(answer, ()):
        for method in checks_of(type(model)):
            reason = " ".join((inspect.getdoc(method) or f"The check {method.__name__} failed.").split())
            try:
                verdict = method(model)
                if verdict is NotImplemented:
                    continue
                if verdict:
                    passed += 1
                    continue
            except Exception as error:
                reason += f" The check raised {type(error).__name__}: {error}"
            paths = [".".join((*path, field)) for field in vars(method)["checked_fields"]] or [".".join(path)]
            if path:  # so that each item's failure is settled by itself
                reason += f" ({'.'.join(path)})"
            failed += [Doubt(field=each or WHOLE_ANSWER, code="check_failed", reason=reason) for each in paths]
    return Outcome(passed, failed)


@cache
def checks_of(model: type[BaseModel]) -> list[Callable[[Any], object]]:
    members = {name: member for base in reversed(model.__mro__) for name, member in vars(base).items()}
    methods = [member for member in members.values() if inspect.isfunction(member) and "checked_fields" in vars(member)]
    known = {*model.model_fields, *model.model_computed_fields}
    for method in methods:
        if inspect.iscoroutinefunction(method):
            raise ConfigError(f"The check {method.__qualname__} must be a plain function, not an async one.")
        for field in vars(method)["checked_fields"]:
            if field.partition(".")[0] not in known:
                raise ConfigError(f"The check {method.__qualname__} names {field!r}, which is not a field.")
    return list(methods)


def _models(value: object, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], BaseModel]]:
    inside: Mapping[Any, object] = {}
    if isinstance(value, BaseModel):
        yield path, value
        inside = dict(value)
    elif isinstance(value, Mapping):
        inside = value
    elif isinstance(value, list | tuple):
        inside = dict(enumerate(value))
    for key, item in inside.items():
        yield from _models(item, (*path, str(key)))
