"""The error tree. Each message says what went wrong and what to do next."""

from collections.abc import Sequence

from pydantic import ValidationError

from ._evidence import NO_USAGE, Notice, Usage


class KitError(Exception):
    """The base of every error that kitcore raises. A reader that fails gives what it had run up by then."""

    def __init__(self, *args: object, usage: Usage = NO_USAGE, warnings: Sequence[Notice] = ()) -> None:
        super().__init__(*args)
        self.usage = usage
        self.warnings = warnings


class ConfigError(KitError, ValueError):
    """Misuse: an option, rulebook or argument that cannot work."""


class DocumentError(KitError):
    """One document or row cannot be read. It becomes a `failed` result and the run goes on."""

    # Where in the document, such as "row 7".
    place = ""
    # The id of the record that it would have been, if that is known.
    record_id = ""


class TooLong(DocumentError):
    """A reader cannot take so much text at once. The page is split, and it is asked again."""


class ProviderError(KitError):
    """The provider would fail every document: a refused key, an unknown model, an outage."""


class BudgetError(KitError):
    """The next request would pass a cap in `Limits`."""


class StoreError(KitError):
    """The state, cache or trace file cannot be used."""


class Outage(ProviderError):
    """A provider that may come back."""


def explain(error: ValidationError) -> str:
    """Each field with its cause, and none of the input that pydantic would quote."""
    problems = []
    for item in error.errors(include_input=False, include_url=False)[:8]:
        cause = {"missing": "is missing", "extra_forbidden": "is not a known key"}.get(item["type"], item["msg"])
        field = ".".join(map(str, item["loc"]))
        problems.append(f"{field}: {cause.removeprefix('Value error, ')}".removeprefix(": "))
    return "; ".join(problems)
