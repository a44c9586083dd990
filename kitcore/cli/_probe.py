"""`kitcore probe`."""

import asyncio
from typing import Annotated

from .._options import model_entries
from ..providers.probe import probe as run_probe
from ..types import ConfigError, Limits, Model
from ._flags import ApiBase, LimitFlags, flag
from ._terminal import one_line

_MARKS = {True: "works", False: "FAILS", None: "note"}


def probe(
    limits: LimitFlags,
    model: Annotated[str | None, flag("NAME", "A litellm string. Default: those in KITCORE_MODEL.")] = None,
    api_base: ApiBase = None,
) -> int:
    """Make one small call of each kind to a model, and say what works."""
    models = [entry for entry in model_entries({"model": model, "api_base": api_base}) if isinstance(entry, Model)]
    if not models:
        raise ConfigError("Name a litellm model, as in --model anthropic/claude-haiku-4-5.")
    given = Limits(**{name: value for name, value in vars(limits).items() if value is not None})
    failed = False
    for each in models:
        print(one_line(each.name), flush=True)
        for check in asyncio.run(run_probe(each, given)):
            print(f"  {_MARKS[check.works]:5}  {check.name:17}  {one_line(check.detail)}")
            failed = failed or check.works is False
    return int(failed)
