"""Step 1: cuts a meter file's sheets into blocks of rows. A header is known by the rows of times below it."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from kitcore.privacy import personal_heading
from kitcore.types import Broken, Document, Header, Table, key

from .cells import OBIS, TIMES, Kind, flag_of, in_either_order, kind_of, minute_of
from .names import LAYOUT
from .rows import Above, Block, Row
from .schema import Rules

FEWEST_SLOTS = 12
_DIGIT = re.compile(r"\d")
_LONG_ID = re.compile(r"(?=(?:[A-Za-z-]*\d){8})[A-Za-z\d-]{8,40}")
_CLOCK_SLOT = re.compile(r"\d\d?[:h]\d\d(?::\d\d)?(?: ?[ap]m)?(?: ?- ?\d\d?[:h]\d\d(?::\d\d)?)?", re.IGNORECASE)
_NUMBERED_SLOT = re.compile(r"\D{0,20}(\d{1,4})(?:\D{0,20})")


def blocks_of(doc: Document, rules: Rules) -> list[Block]:
    found: list[Block] = []
    cover = Above(dict(rules.constants))
    for table in doc.tables:
        cutter = _Cutter(table, table.name if len(doc.tables) > 1 else "", cover, rules)
        blocks = [block for block in list(cutter.blocks()) if block.spans or block.faults]
        if not blocks:
            cover = cutter.above  # a cover sheet speaks for the sheets after it
        found += blocks
    slots_under = cache(slots_of)
    for index, block in enumerate(found):
        block.index = index
        _respell(block, rules)
        slots = slots_under(block.labels)[0] if len(block.labels) > FEWEST_SLOTS else {}
        if slots:
            block.steps.append(partial(_with_flags_joined, slots=slots, row_kinds=block.row_kinds))
    return found


def _with_flags_joined(rows: Iterable[Row], slots: Mapping[int, int], row_kinds: set[int]) -> Iterator[Row]:
    """Where a day's values are one row and their flags the next, each flag is put beside its value."""
    held: Row | None = None
    for number, cells in rows:
        if held and _flags_the_row(cells, held[1], slots):
            pairs = list(enumerate(zip(held[1], cells, strict=True)))
            row_kinds.update(index for index, (above, below) in pairs if below not in ("", above))
            held = held[0], [" ".join(pair).strip() if index in slots else pair[0] for index, pair in pairs]
            continue
        if held:
            yield held
        held = number, cells
    if held:
        yield held


def _flags_the_row(cells: Sequence[str], above: Sequence[str], slots: Mapping[int, int]) -> bool:
    """It has only words, of which some are not gaps, and names no other meter or day."""
    for index in slots:
        if cells[index][:1].isdigit() or kind_of(cells[index]) not in (Kind.TEXT, Kind.BLANK):
            return False
    has_reads = any(flag_of(cells[index]) != "M" for index in slots if kind_of(cells[index]) is Kind.TEXT)
    differing = [cell for index, cell in enumerate(cells) if index not in slots and cell not in ("", above[index])]
    is_below_values = any(kind_of(above[index]) is Kind.NUMBER for index in slots)
    return has_reads and is_below_values and len(differing) <= 1 and not _DIGIT.search("".join(differing))


def _respell(block: Block, rules: Rules) -> None:
    """Applies the rulebook's `skip_rows` and `translate`, which name a column by its heading or its field."""
    for name, values in rules.skip_rows.items():
        skipped = {value.casefold() for value in values}
        for index in _named(block, name, rules):
            block.steps.append(partial(_without, index=index, skipped=skipped))
    for name, words in rules.translate.items():
        meanings, indexes = {word.casefold(): meaning for word, meaning in words.items()}, _named(block, name, rules)
        block.translated.update(indexes)
        block.steps.append(partial(_translated, indexes=indexes, meanings=meanings))


def _without(rows: Iterable[Row], index: int, skipped: set[str]) -> Iterator[Row]:
    return (row for row in rows if row[1][index].casefold() not in skipped)


def _translated(rows: Iterable[Row], indexes: Sequence[int], meanings: Mapping[str, str]) -> Iterator[Row]:
    for number, cells in rows:
        new = list(cells)
        for index in indexes:
            new[index] = meanings.get(cells[index].casefold(), cells[index])
        yield number, new


def _named(block: Block, name: str, rules: Rules) -> list[int]:
    heading = key(rules.columns.get(name) or name)
    found = [index for index, label in enumerate(block.labels) if key(label) == heading]
    if found or name in rules.columns:
        return found
    claimed = ([claim.path for claim in LAYOUT.columns.claims(label)] for label in block.labels)
    found = [index for index, paths in enumerate(claimed) if name in paths]
    if name == "interval_value":
        found += slots_of(block.labels)[0]
    if name != "interval_flag":
        return found
    # Flags need no name, so their column is the one that has these words.
    words = {word.casefold() for word in (*rules.translate.get(name, ()), *rules.skip_rows.get(name, ())) if word}
    words = {word for word in words if not word.isdecimal()}
    holding = set()
    for batch in block.batches():
        for index, texts in enumerate(batch.columns):
            if not words.isdisjoint(map(str.casefold, texts)):
                holding.add(index)
    return sorted(holding)


def slots_of(labels: Sequence[str]) -> tuple[dict[int, int], bool]:
    """In a row for each day: each interval's column with its minute or number, and whether those are minutes."""
    clocks = {
        index: _CLOCK_SLOT.search(label) for index, label in enumerate(labels) if kind_of(label) is not Kind.MOMENT
    }
    times = {index: in_either_order(match[0]) for index, match in clocks.items() if match}
    minutes = {index: minute_of(found.at) for index, found in times.items() if found}
    if len(set(minutes.values())) >= FEWEST_SLOTS:
        return minutes, True
    matches = {index: _NUMBERED_SLOT.fullmatch(label) for index, label in enumerate(labels)}
    numbered = {index: match for index, match in matches.items() if match}
    # "Address 1" is not one of "V1" to "V48".
    stems = Counter(_DIGIT.sub("", match[0]) for match in numbered.values())
    numbers = {i: int(match[1]) for i, match in numbered.items() if stems[_DIGIT.sub("", match[0])] >= FEWEST_SLOTS}
    distinct = set(numbers.values())
    if len(distinct) >= FEWEST_SLOTS and are_clock_figures(distinct):
        return {index: number // 100 * 60 + number % 100 for index, number in numbers.items()}, True
    is_a_run = len(distinct) >= FEWEST_SLOTS and min(distinct) <= 1 and max(distinct) <= len(distinct)
    return (numbers if is_a_run else {}), False


def are_clock_figures(numbers: set[int]) -> bool:
    """Whether these are times with no colon, such as 30, 100 and 2330."""
    on_the_clock = all(number <= 2400 and number % 100 < 60 and number % 5 == 0 for number in numbers)
    return on_the_clock and len(numbers) >= FEWEST_SLOTS and max(numbers) >= 1000


def _filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _time_column(cells: Sequence[str]) -> int | None:
    return next((index for index, cell in enumerate(cells) if kind_of(cell) in TIMES), None)


def _is_data(cells: Sequence[str]) -> bool:
    """Unlike a label with its date."""
    kinds = [kind_of(cell) for cell in _filled(cells)]
    return any(kind in TIMES for kind in kinds) and (Kind.NUMBER in kinds or len(kinds) > 2 or kinds[0] in TIMES)


class _Cutter:
    def __init__(self, table: Table, sheet: str, cover: Above, rules: Rules) -> None:
        self._table, self._rows, self._sheet, self.above = table, table.rows, sheet, cover
        self._renamed = {key(column): name for name, column in rules.columns.items() if column}
        self._constants = rules.constants
        self._block: Block | None = None
        # A column of the block that holds times, if it has one.
        self._anchor: int | None = None
        # Whether rows of data have come since the last line above a table.
        self._after_data = True

    def blocks(self) -> Iterator[Block]:
        last_data = -1
        for position, (number, cells) in enumerate(self._rows):
            block, anchor, runs_on = self._block, self._anchor, number == last_data + 1
            is_plain = block and runs_on and type(cells) in (tuple, list) and len(cells) == len(block.labels)
            time = cells[anchor] if is_plain and anchor is not None else ""
            if block and time and (time[0].isdigit() or kind_of(time) in TIMES):
                block.keep(position)
                last_data, self._after_data = number, True
            elif isinstance(cells, Header) or self._is_header(position, runs_on):
                if block and runs_on and self._only_describes(block) and not isinstance(cells, Header):
                    for label, value in zip(block.labels, next(block.rows())[1], strict=True):
                        self._state(label, value)
                    block.spans.clear()
                yield self._open(cells, position + 1)
                last_data = number
            elif not self._takes_statement(cells):
                if block is None and self._starts_data(position):
                    yield self._open([f"column {index + 1}" for index in range(len(cells))], position)
                elif block and block.above is not self.above:
                    yield self._open(block.labels, position)
                if self._block and self._belongs(cells):
                    self._block.add(position, number, cells)
                    last_data, self._after_data = number, True

    def _open(self, labels: Sequence[str], position: int) -> Block:
        columns = (_time_column(cells) for _, cells in self._rows[position : position + 3])
        self._anchor = next((index for index in columns if index is not None and index < len(labels)), None)
        self._block = Block(self._table, self._sheet, tuple(labels), self.above)
        return self._block

    def _starts_data(self, position: int) -> bool:
        rows = [cells for _, cells in self._rows[position : position + 3]]
        return len(rows) == 3 and all(_is_data(cells) and Kind.NUMBER in map(kind_of, cells) for cells in rows)

    def _is_header(self, position: int, runs_on: bool) -> bool:
        cells = self._rows[position][1]
        names = _filled(cells)
        if len(names) < 2 or isinstance(cells, Broken):
            return False
        if self._block and tuple(cells) == self._block.labels:
            return True
        kinds = Counter(map(kind_of, names))
        below = [row for _, row in self._rows[position + 1 : position + 4]]
        if kinds[Kind.DATE] or kinds[Kind.MOMENT]:
            has_a_column_a_day = kinds[Kind.DATE] >= len(names) - 1 and kind_of(cells[0]) not in TIMES
            return has_a_column_a_day and bool(below) and kind_of("".join(below[0][:1])) is Kind.CLOCK
        if len(names) > FEWEST_SLOTS and slots_of(cells)[0]:
            return True
        if kinds[Kind.CLOCK] or (self._block and kinds[Kind.NUMBER]):
            return False
        known = sum(bool(self._claims(name)) for name in names)
        if known > 1 and 2 * known > len(names):
            return True
        # A line of units may come between the names and the data.
        data = (row for row in below if _time_column(row) is not None or len(set(_filled(row))) >= len(set(names)))
        first = next(data, ())
        lacks_only_values = len(names) > 2 and len(first) == len(cells) and _time_column(first) is not None
        is_apart = not runs_on or (self._block is not None and self._only_describes(self._block))
        return is_apart and (_is_data(first) or lacks_only_values) and len(_filled(first)) <= len(names) + 1

    def _only_describes(self, block: Block) -> bool:
        """Whether it is one row about the table below it, with no time of day."""
        if len(block.spans) != 1 or block.spans[0][1] - block.spans[0][0] > 1 or len(block.labels) > FEWEST_SLOTS:
            return False
        return {Kind.CLOCK, Kind.MOMENT}.isdisjoint(map(kind_of, next(block.rows())[1]))

    def _claims(self, label: str) -> list[str]:
        claims = LAYOUT.columns.claims(self._renamed.get(key(label), label))
        return [claim.path for claim in claims if not claim.weak]

    def _takes_statement(self, cells: Sequence[str]) -> bool:
        """Takes in labels with their values, each pair in one cell or in two."""
        texts = _filled(cells)
        if isinstance(cells, Broken) or (self._block and len(texts) > 2) or _is_data(cells):
            return False
        pairs = [text.partition(": ")[::2] for text in texts if ": " in text]
        if self._block and not pairs and len(self._block.labels) <= 2:
            return False
        pairs = pairs or list(zip(texts[::2], texts[1::2], strict=False))
        if self._block and self._anchor is None and not any(self._claims(label) for label, _ in pairs):
            return False
        pairs = [(label, value) for label, value in pairs if kind_of(label) is Kind.TEXT]
        for label, value in pairs:
            self._state(label, value.strip())
        return bool(pairs)

    def _state(self, label: str, value: str) -> None:
        if self._after_data:
            self.above = replace(self.above, fields={**self.above.fields}, personal=[*self.above.personal], dates=[])
        above, names = self.above, [name for name in self._claims(label) if name in LAYOUT.names]
        if names and value:
            above.fields[names[0]] = self._constants.get(names[0], value)
        elif OBIS.fullmatch(value):
            above.fields["channel"] = self._constants.get("channel", value)
        elif personal_heading(label):
            above.personal.append((label, value))
        elif kind_of(value) is Kind.DATE:
            above.dates.append(value)
        elif kind_of(value) not in TIMES and _LONG_ID.fullmatch(value) and len(value) >= len(above.code):
            above.code = value
        self._after_data = False

    def _belongs(self, cells: Sequence[str]) -> bool:
        """Unlike a title, a line of units or a total."""
        if isinstance(cells, Broken):
            return True
        if self._anchor is None:
            return len(_filled(cells)) > 1
        anchor = "".join(cells[self._anchor : self._anchor + 1])
        if _time_column(cells) is not None:
            return True
        if anchor:
            return anchor[0].isdigit() and len(_filled(cells)) > 1
        return sum(kind_of(cell) is Kind.NUMBER for cell in cells) > 1
