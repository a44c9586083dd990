"""The flags that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..registry import load_schema
from ..types import ConfigError, Limits


def flag(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, show_default=False)


def switch(name: str, help: str) -> Any:
    return Option(name, help=help)


UseCases = Annotated[list[str] | None, flag("NAME|FILE", "A use case's name or .py file. Repeat it for several.")]
Models = Annotated[
    list[str] | None,
    flag(
        "NAME",
        "embedded, encoder, none or a litellm string. Repeat for a cascade. Default: KITCORE_MODEL, or embedded.",
    ),
]
Schema = Annotated[
    str | None, flag("FILE:CLASS", "A Pydantic class to fill, as in invoice.py:Invoice or x.py:list[Line].")
]
ApiBase = Annotated[str | None, flag("URL", "The model's endpoint.")]
# Not a Path, which would mangle a database's URL.
State = Annotated[str, flag("FILE", "The file that `kitcore read --state` keeps.")]


@dataclass
class KitFlags:
    """Each is the `Kit` option of the same name."""

    usecase: UseCases = None
    schema: Schema = None
    model: Models = None
    api_base: ApiBase = None
    state: Annotated[str | None, flag("FILE", "Keep history and corrections here.")] = None
    cache: Annotated[Path | None, flag("FILE", "Keep the model's replies here, so that none is paid for twice.")] = None
    trace: Annotated[Path | None, flag("FILE", "Add a span for each stage and attempt to this file.")] = None
    rulebook: Annotated[Path | None, flag("FILE", "A TOML file of the thresholds that you change.")] = None
    examples: Annotated[Path | None, flag("FILE", "More labelled passages for the local readers.")] = None
    calibration: Annotated[Path | None, flag("FILE", "Thresholds from `kitcore eval --save`.")] = None
    audit: Annotated[float | None, flag("SHARE", "Send this share of ok results to a person anyway.")] = None
    as_of: Annotated[str | None, flag("WHEN", "Count against this date or time, or `now`.")] = None
    encoding: Annotated[str | None, flag("NAME", "The encoding of text files, in place of detecting it.")] = None
    concurrency: Annotated[int | None, flag("N", "The most model calls at once. Default: 16.")] = None
    extract: Annotated[bool, switch("--extract", "Send a page that no parser knows to the model, whole.")] = False
    each_row: Annotated[bool, switch("--each-row", "With --schema, read each row of a table by itself.")] = False
    send_contacts: Annotated[bool, switch("--send-contacts", "With --schema, send contact details too.")] = False

    def options(self, limits: "LimitFlags") -> dict[str, Any]:
        if self.state == "":  # an unset shell variable
            raise ConfigError("--state is empty. Name a file.")
        options = _given(self)
        if self.schema is not None:
            options["schema"] = load_schema(self.schema)
        if _given(limits):
            options["limits"] = Limits(**_given(limits))
        return options

    def own_files(self) -> list[str | Path]:
        """The files that these flags name, which are no documents."""
        named = [value for value in vars(self).values() if isinstance(value, Path)]
        code = [*(self.usecase or ()), (self.schema or "").rpartition(":")[0]]
        return [*named, *(name for name in code if name.endswith(".py")), *filter(None, [self.state])]


_Seconds = float | None


@dataclass
class LimitFlags:
    """Each is the `Limits` field of the same name."""

    first_event: Annotated[_Seconds, flag("S", f"Wait for a reply to start. Default: {Limits.first_event}.")] = None
    idle: Annotated[_Seconds, flag("S", f"Wait for more of a reply. Default: {Limits.idle}.")] = None
    deadline: Annotated[_Seconds, flag("S", f"Time for one attempt. Default: {Limits.deadline}.")] = None
    attempts: Annotated[int | None, flag("N", f"Requests for one call. Default: {Limits.attempts}.")] = None
    max_output_tokens: Annotated[int | None, flag("N", "Tokens in one reply.")] = None
    max_calls: Annotated[int | None, flag("N", "Requests in this run.")] = None
    max_cost: Annotated[float | None, flag("USD", "Spending in this run.")] = None
    daily_calls: Annotated[int | None, flag("N", "Requests a day by all runs that share the --cache file.")] = None
    requests_per_minute: Annotated[float | None, flag("N", "Pace the requests.")] = None
    tokens_per_minute: Annotated[float | None, flag("N", "Pace the tokens.")] = None


def _given(flags: object) -> dict[str, Any]:
    return {name: value for name, value in vars(flags).items() if value not in (None, []) and value is not False}


def grouped(command: Callable[..., int | None]) -> Callable[..., int | None]:
    """Shows typer each dataclass parameter as its fields, so that commands can share a group of flags."""
    own = inspect.signature(command).parameters
    kinds = {name: p.annotation for name, p in own.items()}
    groups = {name: inspect.signature(kinds[name]).parameters for name in own if is_dataclass(kinds[name])}

    @wraps(command)
    def run(**flags: Any) -> int | None:
        built = {name: own[name].annotation(**{key: flags.pop(key) for key in keys}) for name, keys in groups.items()}
        return command(**flags, **built)

    flat = [p.replace(kind=p.KEYWORD_ONLY) for name in own for p in groups.get(name, {name: own[name]}).values()]
    vars(run)["__signature__"], run.__annotations__ = inspect.Signature(flat), {p.name: p.annotation for p in flat}
    return run
