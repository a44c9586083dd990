"""The columns of a table of intervals, and what a cell says of its interval."""

import re
from functools import lru_cache
from itertools import islice

from kitcore.layout import key
from kitcore.types import Document

from .names import LAYOUT

_WORDS = {
    "A": "a actual ok valid validated measured good",
    "E": "e estimated estimate",
    "M": "m n missing null absent",
    "Q": "q s quarantined substitute substituted",
    "F": "f final",
}
_FLAGS = {word: flag for flag, words in _WORDS.items() for word in words.split()}
_CELL = re.compile(r"(?:(-?[\d.,]*\d(?:e-?\d+)?)|-+|n/?a|nan)?[\s/|(]*(?:([a-z]+)(\d\d)?\)?)?")
# What loggers and exports write where they have no reading.
PLACEHOLDER = re.compile(r"(?:-9,?9,?9[9,]*|9,?9,?9,?9[9,]*|-?3276[78]|65535|-?214748364[78]|4294967295)(?:[.,][09]+)?")
_NUMBER = re.compile(r"-?\d{0,9}(?:[.,]\d+)+|-?\d{1,7}")
_DIRECTION = re.compile(
    r"(?:(?:active|energy|grid|solar|k?wh) )*(import|export|delivered|received|generation|feed in)(?:ed)?"
    r"(?: (?:active|energy|value|in|k?wh))*"
)


def directions(doc: Document) -> dict[str, str]:
    """Columns such as "Import kWh" and "Export kWh", each with the name of the channel that it holds."""
    found = {}
    for table in doc.tables:
        for place, (_, header) in enumerate(table.rows[:30]):
            for index, label in enumerate(header):
                cells = (cell for _, row in islice(table.rows, place + 1, None) for cell in row[index : index + 1])
                # "Received" may instead hold times, and a meter with no panels leaves "Export" empty.
                if (match := _DIRECTION.fullmatch(key(label))) and any(map(_NUMBER.fullmatch, cells)):
                    found[key(label)] = match[1]
    return found


def recognises(doc: Document) -> bool:
    """Meter data has times, and something that only meters have."""
    found = LAYOUT.found_in(doc)
    timed = found & {"interval_start", "interval_end", "interval_time", "flow_date"}
    metered = found & {"service_point", "interval_substitute", "interval_minutes", "expected"}
    energy = any(label.endswith("kwh") for label in doc.labels)
    return bool(timed and (metered or energy or found >= {"interval_value", "interval_flag", "interval_start"}))


def is_flag(text: str) -> bool:
    return text.casefold() in _FLAGS


@lru_cache(maxsize=8192)
def read_cell(text: str) -> tuple[str, str]:
    """The cell's value and its flag. Either may be empty."""
    match = _CELL.fullmatch(text.casefold()) if len(text) < 60 else None
    if not match or (match[2] and match[2] not in _FLAGS):
        raise ValueError(f"{text[:40]!r} is neither a reading nor a flag of A, E, M or Q")
    # With a method number, as in E52, it is NEM12's forward estimate.
    return match[1] or "", "M" if match[2] == "e" and match[3] else _FLAGS.get(match[2] or "", "")
