"""Finds the columns that hold the intervals' values, and those that flag them."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from kitcore.types import key

from .blocks import FEWEST_SLOTS, slots_of
from .cells import BLANKS, MONEY, UNIT, Kind, flag_of, kind_of
from .columns import CODE, RIVAL, SAMPLE, Column, Columns, assign
from .names import LAYOUT
from .times import Times

_MOST_STATUSES, _MOST_CODES = 12, 6
_STATUS = re.compile(r"status|quality|flag")
# Such as "AI" or "PT15M": no word, in any script.
_SHORT_CODE = re.compile(r"(?!.*[A-Z]{3})[A-Z\d][A-Z\d.:/+-]*")
_DIRECTION = re.compile(r"\b(import|export|delivered|received|generation|feed in)(?:ed)?\b")


@dataclass(eq=False)
class Lane:
    """A column of values, with the columns that flag them and what its label says of them."""

    value: Column | None
    flags: list[Column] = field(default_factory=list)
    # Those of them that are for a whole day's row.
    day_flags: list[Column] = field(default_factory=list)
    meter: str = ""
    channel: str = ""
    date: str = ""
    # In a row that is a day: its interval's number from 0, or else its minute and its length.
    slot: int | None = None
    minutes: int = 0

    def label_of(self, column: Column) -> str:
        """The intervals of a day in one row are one column to a person, which goes by its field."""
        is_one_of_many = (self.slot is not None or self.date) and column not in self.day_flags
        return column.role if is_one_of_many else column.label


def lanes_across(columns: Columns) -> list[Lane]:
    """A column for each interval of a day, or for each day."""
    slots, are_minutes = slots_of(columns.blocks[0].labels)
    if not slots:
        dated = [column for column in columns.free() if kind_of(column.label) is Kind.DATE]
        return [Lane(column, date=column.label) for column in assign(dated, "interval_value")]
    ordered, (first, *_, last) = sorted(set(slots.values())), slots.values()
    length = min(after - before for before, after in pairwise(ordered)) if are_minutes else 0
    are_ends = are_minutes and first == length and last % 1440 == 0
    has_flags = len(slots) > 1.5 * len(ordered)
    lanes: list[Lane] = []
    by_slot: dict[int, Lane] = {}
    for index, slot in slots.items():
        column = columns.all[index]
        if slot in by_slot and (has_flags or not are_minutes):  # else it is the hour that the clocks repeat
            by_slot[slot].flags += assign([column], "interval_flag")
            continue
        start = (slot - length) % 1440 if are_ends else slot
        by_slot[slot] = Lane(column, slot=start if are_minutes else slot - ordered[0], minutes=length)
        lanes.append(by_slot[slot])
        column.role = "interval_value"
    beside = [columns.all[index + 1] for index in slots if index + 1 < len(columns.all) and index + 1 not in slots]
    if len(beside) == len(lanes):  # each is followed by its flag, under a label that does not say whose
        for lane, column in zip(lanes, assign(beside, "interval_flag"), strict=True):
            lane.flags.append(column)
    return lanes


def lanes_down(columns: Columns, *, names_its_meter: bool) -> list[Lane]:
    """The one column of values, or one for each channel or meter."""
    named = [each for each in columns.free() if each.name == "interval_value"]
    if any(each.is_mapped for each in named):
        return _channels([each for each in named if each.is_mapped])
    numbers = [each for each in columns.free(Kind.NUMBER) if each.name in ("", "interval_value")]
    numbers = [each for each in numbers if not MONEY.search(each.label)]
    meters = [each for each in numbers if CODE.search(each.label)]
    if len(meters) > 1 and not names_its_meter:
        return [Lane(each, meter=each.label) for each in assign(meters, "interval_value")]
    energy = [each for each in numbers if each.name or UNIT.search(each.label) or _DIRECTION.search(key(each.label))]
    energy = [each for each in energy if not _only_rises(columns, each)] or energy
    labels = {columns.blocks[0].labels[each.index] for each in energy}
    if len(labels) == len(energy) > 1 and sum(bool(each.name) for each in energy) < 2:
        return _channels(energy)
    varied = [each for each in numbers if not _only_rises(columns, each) and not _is_a_constant(each)]
    candidates = sorted(energy or varied or numbers or named, key=lambda each: (-each.filled, not each.name))
    for chosen in candidates[:1]:
        others = assign(candidates[1:], RIVAL)
        columns.guess("interval_value", chosen, (each for each in others if _blanks_differ(columns, chosen, each)))
    return _channels(candidates[:1])


def _only_rises(columns: Columns, column: Column) -> bool:
    """As a row's number or a meter's dial does."""
    wholes = (re.sub(r"\D.*", "", cells[column.index]) for cells in columns.first_rows(SAMPLE))
    figures = [whole.zfill(20) for whole in wholes if whole]
    return len(set(figures)) > FEWEST_SLOTS and figures == sorted(figures)


def _blanks_differ(columns: Columns, one: Column, other: Column) -> bool:
    if one.filled == other.filled == columns.size:
        return False
    differ = ((row[one.index] in BLANKS) != (row[other.index] in BLANKS) for _, row in columns.largest.rows())
    return one.filled != other.filled or any(differ)


def _is_a_constant(column: Column) -> bool:
    return len(column.counts) == 1 and bool(column.whole_numbers())


def _channels(columns: Sequence[Column]) -> list[Lane]:
    """One of several goes by its direction or else its label, but the plainly named one keeps the row's channel."""
    lanes = [Lane(column) for column in assign(columns, "interval_value")]
    if len(lanes) > 1:
        for lane, name in zip(lanes, channel_names([column.label for column in columns]), strict=True):
            lane.channel = name
    return lanes


def channel_names(labels: Sequence[str]) -> list[str]:
    names = []
    for label in labels:
        direction = _DIRECTION.search(key(label))
        is_plain = any(claim.path == "interval_value" for claim in LAYOUT.columns.claims(label))
        if direction:
            names.append(direction[1])
        else:
            names.append("" if is_plain else key(label))
    return names if len(set(names)) == len(names) else list(map(key, labels))


def holds_flags(columns: Columns, column: Column) -> bool:
    """A lone letter could be anything, so an unnamed column must also say somewhere that a read is actual."""
    if column.name == "interval_flag":
        return True
    if column.is_translated and any(map(flag_of, column.counts)):
        return not _holds_values(columns, column)
    if column.kind is not Kind.TEXT or column.is_mapped or not columns.may_guess("interval_flag"):
        return False
    known = {text: flag_of(text) for text in list(column.counts)[:SAMPLE] if flag_of(text)}
    is_plain = "A" in known.values() or any(len(text) > 3 for text in known)
    return is_plain and 2 * sum(column.counts[text] for text in known) > column.filled


def _holds_values(columns: Columns, column: Column) -> bool:
    """The rulebook may turn a placeholder among the values into a flag, and they are still values."""
    numbers = [each for each in columns.free(Kind.NUMBER) if not _STATUS.search(key(each.label))]
    named = [each for each in numbers if each.name == "interval_value" or UNIT.search(each.label)]
    return column in named if named else column is max(numbers, key=lambda each: each.distinct, default=None)


def may_be_statuses(columns: Columns, column: Column, lanes: Sequence[Lane]) -> bool:
    """Whether it has a few words or codes that could qualify some of the reads, or all of them."""
    if column.name or column.kind not in (Kind.TEXT, Kind.NUMBER) or not columns.may_guess("interval_flag"):
        return False
    if MONEY.search(column.label) or all(map(UNIT.fullmatch, column.counts)):
        return False
    reads = max((lane.value.filled for lane in lanes if lane.value), default=columns.size)
    if column.kind is Kind.NUMBER and 2 * column.filled > reads:
        has_a_usual_code = 2 * max(column.counts.values()) >= column.filled
        return has_a_usual_code and bool(column.whole_numbers()) and 1 < len(column.counts) <= _MOST_CODES
    if column.filled < reads:
        return True
    if len(column.counts) == 1:
        return not _describes(column, lanes) and column.index not in columns.blocks[0].row_kinds
    return len(column.counts) <= _MOST_STATUSES


def _describes(column: Column, lanes: Sequence[Lane]) -> bool:
    """Whether each text is plainly no status: it is a code, or it names what is measured."""
    is_headed_status = _STATUS.search(key(column.label))
    comes_first = all(column.index < lane.value.index for lane in lanes if lane.value)

    def is_plain(text: str) -> bool:
        words = key(text).split()
        if text.upper() in ("M", "Q", "S", "F") or (len(words) > 1 and any(map(flag_of, words))):
            return False
        if _names_the_readings(text):
            return True
        if is_headed_status:
            return False
        if CODE.fullmatch(text) or _SHORT_CODE.fullmatch(text) or UNIT.search(text):
            return True
        # Before the values, "Electric usage" says what they are. After them, "No usage" says how they are.
        return comes_first and any(map(_names_the_readings, words[-1:]))

    return all(map(is_plain, column.counts))


def _names_the_readings(text: str) -> bool:
    paths = {claim.path for claim in LAYOUT.columns.claims(text) if not claim.weak}
    return bool(paths & {"interval_value", "service_point", "channel"} or _DIRECTION.fullmatch(key(text)))


def is_explained(
    columns: Columns, column: Column, naming: Sequence[Column], times: Times, lanes: Sequence[Lane]
) -> bool:
    """As a site's name is by its meter, a unit by its channel, or a tariff by the time of day."""
    if _STATUS.search(key(column.label)):
        return False
    dated, timed = times.date or times.time, times.number or times.time
    days = len({text.partition(" ")[0][:10] for text in dated.counts}) if dated else 0
    channels = [each for each in naming if each.role == "channel"]
    series, by_series, kinds, by_kind = columns.different(naming, [*naming, column], channels, [*channels, column])
    if series > 1 and by_series == series:
        # A word that meters share may be the status of each, and so may one of just two.
        is_a_name = len(column.counts) == series
        if (is_a_name and series > 2) or ((is_a_name or days > 1) and _describes(column, lanes)):
            return True
    if len(column.counts) > 1 and by_kind == kinds:
        return True
    if not timed or not dated:
        return False
    by_day: dict[str, dict[str, str]] = {}
    for cells in columns.first_rows():
        day = cells[dated.index].partition(" ")[0][:10]
        by_day.setdefault(day, {})[cells[timed.index].removeprefix(day)] = cells[column.index]
    # Days of one word, as weekends are, say nothing against a daily pattern if that word is in it.
    patterns = [day for day in by_day.values() if len(set(day.values())) > 1]
    usual = max(patterns, key=len, default={})
    follow_it = all(usual.get(hour, word) == word for day in patterns for hour, word in day.items())
    shares = Counter(usual.values())
    lasts_hours = all(8 * shares[word] >= len(usual) for word in column.counts)
    return len(patterns) > 1 and follow_it and lasts_hours and not any(map(flag_of, column.counts))


def share_flags(columns: Columns, flags: Sequence[Column], lanes: Sequence[Lane]) -> None:
    """Flags that alternate with columns of values belong each to the one before. Others are for the whole row."""
    values = {lane.value.index: lane for lane in lanes if lane.value and lane.slot is None}
    owners = [max((index for index in values if index < column.index), default=-1) for column in flags]
    alternate = len(set(owners) - {-1}) > 1
    for column, owner in zip(flags, owners, strict=True):
        column.flags_all = column.role == "interval_flag" and "A" in map(flag_of, column.counts)
        for lane in [values[owner]] if alternate and owner in values else lanes:
            lane.flags.append(column)
            if lane.slot is not None:
                lane.day_flags.append(column)
            elif lane.value and not column.flags_all and not column.is_translated:
                column.unsure = _letters_for_actual(columns, column, lane.value)


def _letters_for_actual(columns: Columns, flags: Column, value: Column) -> list[str]:
    """Where nothing is flagged actual, a letter on most real values may stand for "measured" or "final"."""
    letters = [text for text, count in flags.counts.items() if len(text) == 1 and 2 * count > value.filled]
    if not letters:
        return []
    values = {cells[value.index] for cells in columns.first_rows() if cells[flags.index] in letters}
    return letters if len(values) > 2 and flag_of(letters[0]) != "E" else []
