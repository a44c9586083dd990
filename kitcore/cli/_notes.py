"""What is said of a file's columns holds for all of its rows, so a person is told it once."""

from collections.abc import Iterable

from ..layout import COLUMN_CODES
from ..types import Result


def with_notes(results: Iterable[Result]) -> tuple[list[Result], list[str]]:
    """The results, each referring to a note in place of such a reason, and the notes."""
    numbers: dict[tuple[str, str, str], int] = {}
    shown = []
    for result in results:
        file = result.source.rpartition("#")[0] or result.source
        references = {}
        for warning in result.warnings:
            if warning.code in COLUMN_CODES:
                number = numbers.setdefault((file, warning.code, warning.message), len(numbers) + 1)
                references[warning.message] = f"See note {number}."
        if references:
            review = [
                each.model_copy(update={"reason": references.get(each.reason, each.reason)}) for each in result.review
            ]
            warnings = [each for each in result.warnings if each.message not in references]
            result = result.model_copy(update={"review": review, "warnings": warnings})
        shown.append(result)
    return shown, [f"Note {number} ({code}), {file}: {message}" for (file, code, message), number in numbers.items()]
