"""Step 2: finds what each column under a header is by what its cells hold. Names and the rulebook break ties."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from operator import itemgetter
from typing import NamedTuple

from kitcore.privacy import personal_heading
from kitcore.types import key

from .blocks import FEWEST_SLOTS, Block, are_clock_figures, slots_of
from .cells import MONEY, UNIT, Kind, flag_of, in_either_order, kind_of, minute_of, minutes_between
from .names import LAYOUT
from .schema import Rules

_SAMPLE = 120
_MOST_STATUSES = 12
_CODE = re.compile(r"""(?=(?:\D*\d){3})[='"]*[A-Za-z\d][\w-]{4,39}"?""")
_DIRECTION = re.compile(r"\b(import|export|delivered|received|generation|feed in)(?:ed)?\b")
_IDENTITY = ("service_point", "channel", "run_at")
_TIME_FIELDS = ("interval_start", "interval_end", "interval_time")


@dataclass(eq=False)
class Column:
    index: int
    label: str
    # Each text but the empty one, with how many rows have it.
    counts: Counter[str]
    kind: Kind
    # The field that the rulebook or its label gives it, as "interval_flag", and its number in a run of such.
    name: str = ""
    number: int = 0
    is_mapped: bool = False
    # The field that it is read as.
    role: str = ""
    # Of a column of flags: whether it flags actual reads too, and its words that may not mean what they do here.
    flags_all: bool = False
    unsure: Sequence[str] = ()

    @property
    def filled(self) -> int:
        return self.counts.total()

    def whole_numbers(self) -> set[int]:
        """Empty unless it holds nothing else."""
        are_whole = all(text.isdecimal() and len(text) < 20 for text in self.counts)
        return set(map(int, self.counts)) if are_whole else set()


class Stamp(NamedTuple):
    """The columns that give a row's time. With a date alone, the row is a day or has an interval's number."""

    date: Column | None = None
    time: Column | None = None


@dataclass
class Lane:
    """A column of values, with the columns that flag them and what its label says of them."""

    value: Column | None
    flags: list[Column] = field(default_factory=list)
    # Those of them that are for a whole day's row.
    day_flags: list[Column] = field(default_factory=list)
    meter: str = ""
    channel: str = ""
    date: str = ""
    slot: int | None = None


class Guess(NamedTuple):
    """The rulebook's line `columns.name = "rival"` would read the file in the other way."""

    name: str
    rival: str
    reason: str


class Plan:
    """What each column under one header is. It has no `lanes` if its rows are not intervals."""

    def __init__(self, blocks: Sequence[Block], rules: Rules) -> None:
        self.blocks, self._rules = blocks, rules
        self._rows = [cells for _, cells in max(blocks, key=lambda block: len(block.rows)).rows]
        self._size = sum(len(block.rows) for block in blocks)
        self.columns = [self._profile(index, label) for index, label in enumerate(_distinct(blocks[0].labels))]
        self.own: dict[str, Column] = {}
        self.reasons: dict[int, dict[str, Column]] = {}
        self.stamp, self.end = Stamp(), Stamp()
        self.number: Column | None = None
        self.lanes: list[Lane] = []
        self.slots_are_minutes = False
        # Columns of unknown names that tell channels apart.
        self.registers: list[Column] = []
        self.guesses: list[Guess] = []

        ignored = set(map(key, rules.ignore_columns))
        _assign((each for each in self.columns if key(each.label) in ignored and not each.is_mapped), "ignored")
        self._take_named()
        self._take_slots()
        self._take_times()
        self.personal = [column for column in self._free() if personal_heading(column.label) and not column.is_mapped]
        _assign(self.personal, "withheld")
        if "flags" in self.own:
            self.lanes = [Lane(None)]
            return
        flags = _assign(filter(self._holds_flags, self._free()), "interval_flag")
        self._take_identity()
        self.lanes = self.lanes or self._value_lanes(flags)
        self._share_flags([*flags, *self._substitutes(), *_assign(filter(self._may_be_statuses, self._free()), "?")])

    def _profile(self, index: int, label: str) -> Column:
        counts: Counter[str] = Counter()
        for block in self.blocks:
            counts.update(map(itemgetter(index), map(itemgetter(1), block.rows)))
        for text in [text for text in counts if len(text) < 5 and kind_of(text) is Kind.BLANK]:
            del counts[text]
        column = Column(index, label, counts, _kind(counts))
        mapped = [name for name, given in self._rules.columns.items() if given and key(given) == key(label)]
        column.is_mapped = bool(mapped)
        claims = LAYOUT.columns.claims(mapped[0] if mapped else self.blocks[0].labels[index])
        for claim in sorted(claims, key=lambda claim: (claim.weak, bool(claim.owner), claim.rank)):
            if mapped or (not claim.weak and claim.path not in self._rules.columns):
                column.name, column.number = claim.path, claim.number
                break
        return column

    def _free(self, *kinds: Kind) -> list[Column]:
        return [column for column in self.columns if not column.role and (not kinds or column.kind in kinds)]

    def _may_guess(self, name: str) -> bool:
        return name not in self._rules.columns

    def _take_named(self) -> None:
        """The fields that no cell can show, such as which of two times is the close."""
        for column in sorted(self._free(), key=_rank):
            if column.name == "flags" and max(map(len, column.counts), default=99) < FEWEST_SLOTS:
                column.name = "interval_flag"
            if column.name in LAYOUT.names and column.name != "flow_date" and column.name not in self.own:
                self.own[column.name], column.role = column, column.name
            elif column.name.startswith("reason_"):
                fields = self.reasons.setdefault(column.number, {})
                if column.name.removeprefix("reason_") in fields:
                    fields = self.reasons.setdefault(1000 + column.index, {})
                fields[column.name.removeprefix("reason_")], column.role = column, column.name
        for column in self._free() if 0 in self.reasons else ():
            # Beside a reason, "Description" or "Code" is enough of a name.
            names = {claim.name for claim in LAYOUT.columns.claims(column.label) if claim.owner == "reason"}
            for name in names & ({"text", "code", "first", "last"} - self.reasons[0].keys()):
                self.reasons[0][name], column.role = column, f"reason_{name}"

    def _take_slots(self) -> None:
        """A column for each interval of a day, or for each day."""
        slots, self.slots_are_minutes = slots_of(self.blocks[0].labels)
        lanes: dict[int, Lane] = {}
        for index, slot in slots.items():
            column = self.columns[index]
            is_repeated_hour = (
                self.slots_are_minutes and column.kind is Kind.NUMBER and len(slots) < 1.5 * len(set(slots.values()))
            )
            if slot in lanes and not is_repeated_hour:
                lanes[slot].flags += _assign([column], "interval_flag")
            else:
                lanes[slot], column.role = Lane(column, slot=slot), "interval_value"
                self.lanes.append(lanes[slot])
        for column in self._free():
            if kind_of(column.label) is Kind.DATE:
                self.lanes += [Lane(column, date=column.label) for column in _assign([column], "interval_value")]

    def _take_times(self) -> None:
        dates = sorted(self._free(Kind.DATE), key=lambda each: (_rank(each, "flow_date"), -len(each.counts)))
        is_a_day = "flags" in self.own or any(lane.slot is not None for lane in self.lanes)
        if is_a_day:
            dates += self._free(Kind.MOMENT)
        if not is_a_day and not self._free(Kind.CLOCK):
            for column in self._free(Kind.NUMBER):
                if dates and not UNIT.search(column.label) and are_clock_figures(column.whole_numbers()):
                    column.kind = Kind.CLOCK
        stamps = [] if is_a_day else [self._stamp(column, dates) for column in self._free(Kind.CLOCK, Kind.MOMENT)]
        stamps.sort(key=self._stamp_rank)
        if not is_a_day and (not stamps or self._stamp_rank(stamps[0])[:2] > (1, False)):
            self.number = self._period()
        if stamps and not self.number:
            self._choose_stamp(stamps)
        elif dates:
            self.stamp = Stamp(dates[0])
        _assign(filter(None, [self.stamp.date]), "flow_date")
        _assign(filter(None, [self.number]), "interval_number")
        chosen = self.stamp.date
        if chosen and chosen.name != "flow_date":
            rivals = (each for each in dates if not each.role and each is not self.end.date)
            self._guess("flow_date", chosen, (each for each in rivals if len(each.counts) == len(chosen.counts)))

    def _stamp(self, time: Column, dates: Sequence[Column]) -> Stamp:
        """A time of day goes with the date just before it, or else with the likeliest."""
        if time.kind is Kind.MOMENT or not dates:
            return Stamp(None, time)
        beside = [
            each for each in dates if each.index == time.index - 1 and len(each.counts) >= len(dates[0].counts) - 1
        ]
        return Stamp(beside[0] if beside and dates[0].name != "flow_date" else dates[0], time)

    def _stamp_rank(self, stamp: Stamp) -> tuple[int, bool, int, bool]:
        """The intervals' times lie on a grid and fill the day, unlike those of an upload. Local times come first."""
        assert stamp.time
        texts = list(stamp.time.counts)[: 3 * _SAMPLE]
        minutes = {minute_of(found.at) for found in map(in_either_order, texts) if found} or set(range(0, 1440, 5))
        on_a_grid = len(minutes) > 3 and (len({minute % 5 for minute in minutes}) == 1 or len(minutes) > 300)
        is_mapped = stamp.time.is_mapped and stamp.time.name in _TIME_FIELDS
        is_utc = "utc" in stamp.time.label.casefold() or texts[0].endswith(("Z", "+00:00"))
        return int(not is_mapped), not on_a_grid, int(stamp.time.name not in _TIME_FIELDS), is_utc

    def _choose_stamp(self, stamps: Sequence[Stamp]) -> None:
        self.stamp, *others = stamps
        for other in others:
            first, second = sorted((self.stamp, other), key=lambda each: each.time.index if each.time else 0)
            for start, end in ((first, second), (second, first)):
                if not self.end.time and self._are_ends_of_one_interval(start, end):
                    self.stamp, self.end = start, end
        assert self.stamp.time
        _assign(filter(None, self.end), "interval_end")
        self.stamp.time.role = "interval_start" if self.end.time else self._side(self.stamp.time)
        if not self.stamp.time.is_mapped:
            alike = (each for each in others if self._stamp_rank(each)[:3] == self._stamp_rank(stamps[0])[:3])
            rivals = [each.time for each in alike if each.time and not each.time.role]
            self._guess(self.stamp.time.role, self.stamp.time, rivals[:1])

    def _are_ends_of_one_interval(self, start: Stamp, end: Stamp) -> bool:
        """Each ends as another starts, and none starts in between. The same time in two zones does not."""
        assert start.time and end.time
        texts = list(dict.fromkeys((cells[start.time.index], cells[end.time.index]) for cells in self._rows[:5000]))
        pairs = [(in_either_order(first), in_either_order(last)) for first, last in texts[:_SAMPLE]]
        times = [(first.at, last.at) for first, last in pairs if first and last]
        lengths = [minutes_between(*pair) for pair in times]
        if 2 * lengths.count(0) >= len(lengths) or "utc" in {*key(start.time.label).split()} ^ {
            *key(end.time.label).split()
        }:
            return False
        starts = {minute_of(first) for first, _ in times}
        return min((b - a for a, b in pairwise(sorted(starts))), default=60) >= min(filter(None, lengths))

    def _side(self, time: Column) -> str:
        if time.name in ("interval_start", "interval_end"):
            return time.name
        found = in_either_order(next(iter(time.counts)))
        words = key(time.label).split()
        if (found and found.minutes) or "start" in words:
            return "interval_start"
        return "interval_end" if "end" in words or "ending" in words else "interval_time"

    def _period(self) -> Column | None:
        """Whole numbers that count up through a day."""
        found = []
        for column in self._free(Kind.NUMBER):
            if column.name == "interval_number":
                return column
            numbers = (
                [int(cells[column.index]) for cells in self._rows[:5000] if cells[column.index] in column.counts]
                if column.whole_numbers()
                else []
            )
            steps = Counter(abs(b - a) for a, b in pairwise(numbers) if a != b)
            if len(column.counts) > 3 and steps[1] > 0.6 * steps.total() and max(numbers) <= 1500:
                found.append(column)
        return min(found, key=lambda column: len(column.counts), default=None)

    def _guess(self, name: str, chosen: Column, rivals: Iterable[Column]) -> None:
        for rival in list(rivals)[:3]:
            both = f"{chosen.label!r} was read as {name}, but {rival.label!r} could be"
            self.guesses.append(Guess(name, rival.label, f"{both}. In the rulebook, set columns.{name} to one."))

    def _holds_flags(self, column: Column) -> bool:
        """A lone letter could be anything, so an unnamed column must also say somewhere that a read is actual."""
        if column.name == "interval_flag":
            return True
        if column.index in self.blocks[0].translated and any(map(flag_of, column.counts)):
            return True
        if column.kind is not Kind.TEXT or column.is_mapped or not self._may_guess("interval_flag"):
            return False
        known = {text: flag_of(text) for text in list(column.counts)[:_SAMPLE] if flag_of(text)}
        is_plain = "A" in known.values() or any(len(text) > 3 for text in known)
        return is_plain and 2 * sum(column.counts[text] for text in known) > column.filled

    def naming(self) -> list[Column]:
        """The columns that name a row's series."""
        return [*(self.own[name] for name in _IDENTITY if name in self.own), *self.registers]

    def _different(self, columns: Iterable[Column | None]) -> int:
        """How many different rows these columns have."""
        indexes = [column.index for column in columns if column]
        return len(set(map(hash, map(itemgetter(*indexes), self._rows)))) if indexes else 1

    def _take_identity(self) -> None:
        """A meter is a column of codes, and a channel is whatever else tells two rows of one time apart."""
        most = self._size if self.lanes else max(self._size // 4, 1)
        numbers = self._free(Kind.NUMBER)
        unnamed = [each for each in self._free(Kind.TEXT, Kind.NUMBER) if not each.name and not UNIT.search(each.label)]
        few = [each for each in unnamed if len(each.counts) <= most]
        labels = [
            each for each in few if each.kind is Kind.TEXT or (each.whole_numbers() and (self.lanes or numbers[1:]))
        ]
        codes = [each for each in labels if all(map(_CODE.fullmatch, each.counts))]
        stated = any("service_point" in block.above.fields for block in self.blocks)
        wants_meter = not stated and self._may_guess("service_point")
        if codes and wants_meter and "service_point" not in self.own:
            self.own["service_point"] = max(codes, key=lambda column: len(column.counts))
            self.own["service_point"].role = "service_point"
        times = [*self.stamp, self.number]
        while candidates := [each for each in labels if not each.role and len(each.counts) > 1]:
            before = self._different([*self.naming(), *times])
            repeats = len(self._rows) - before
            if repeats < (1 if self.lanes else FEWEST_SLOTS):
                return
            gains = {each: self._different([*self.naming(), *times, each]) - before for each in candidates}
            best = max(candidates, key=lambda each: (gains[each], -len(each.counts)))
            if gains[best] < min(repeats / 2, before / 5) or best.whole_numbers() >= {0, 30}:  # those are minutes
                return
            if wants_meter and "service_point" not in self.own and all(text[-1].isdigit() for text in best.counts):
                self.own["service_point"], best.role = best, "service_point"
            else:
                self.registers += _assign([best], "channel")

    def _value_lanes(self, flags: Sequence[Column]) -> list[Lane]:
        mapped = [column for column in self._free() if column.name == "interval_value" and column.is_mapped]
        numbers = [each for each in self._free(Kind.NUMBER) if each.name in ("", "interval_value")]
        numbers = [each for each in numbers if not MONEY.search(each.label)]
        named = [each for each in self._free() if each.name == "interval_value"]
        energy = [
            each for each in numbers if each.name or UNIT.search(each.label) or _DIRECTION.search(key(each.label))
        ]
        energy = [each for each in energy if not self._only_rises(each)] or energy
        meters = [each for each in numbers if _CODE.search(each.label)]
        labels = [self.blocks[0].labels[each.index] for each in energy]
        if mapped:
            return _channels(mapped)
        if len(meters) > 1 and "service_point" not in self.own:
            return [Lane(each, meter=each.label) for each in _assign(meters, "interval_value")]
        if len(set(labels)) == len(labels) > 1 and sum(bool(each.name) for each in energy) < 2:
            return _channels(energy)
        varied = [each for each in numbers if not self._only_rises(each) and not _is_a_constant(each)]
        candidates = sorted(energy or varied or numbers or named, key=lambda each: (-each.filled, not each.name))
        if not candidates:
            return [Lane(None)] if flags else []
        chosen, *others = candidates
        self._guess("interval_value", chosen, (each for each in others if not self._has_the_same_blanks(chosen, each)))
        _assign(others, "rival")
        return _channels([chosen])

    def _only_rises(self, column: Column) -> bool:
        """As a row's number or a meter's dial does."""
        figures = [re.sub(r"\D.*", "", cells[column.index]).zfill(20) for cells in self._rows[:_SAMPLE]]
        return len(set(figures)) > FEWEST_SLOTS and figures == sorted(figures)

    def _has_the_same_blanks(self, one: Column, other: Column) -> bool:
        same = ((row[one.index] in one.counts) == (row[other.index] in other.counts) for row in self._rows)
        return one.filled == other.filled and (one.filled == self._size or all(same))

    def _substitutes(self) -> list[Column]:
        return _assign([each for each in self._free() if each.name == "interval_substitute"], "interval_substitute")

    def _may_be_statuses(self, column: Column) -> bool:
        """Whether it sets some reads apart from others, in a way that their meter or their hour does not explain."""
        if column.name or column.kind not in (Kind.TEXT, Kind.NUMBER) or not self._may_guess("interval_flag"):
            return False
        if MONEY.search(column.label) or all(map(UNIT.fullmatch, column.counts)):
            return False
        reads = max((lane.value.filled for lane in self.lanes if lane.value), default=self._size)
        is_sparse = column.filled < reads
        if column.kind is Kind.NUMBER and 2 * column.filled > reads:
            is_sparse = False
            if not column.whole_numbers() or len(column.counts) > 4:
                return False
        if len(column.counts) == 1 and not is_sparse:
            return next(iter(column.counts)).upper() in ("M", "Q", "S", "F")
        return (is_sparse or len(column.counts) <= _MOST_STATUSES) and not self._is_explained(column)

    def _is_explained(self, column: Column) -> bool:
        """As a site's name is by its meter, a unit by its channel, or a tariff by the time of day."""
        keys, dated = self.naming(), self.stamp.date or self.stamp.time
        days = {text[:10] for text in dated.counts} if dated else set()
        series = self._different(keys)
        if self._different([*keys, column]) == series and (len(days) > 1 or len(column.counts) == series):
            return True
        channels = [each for each in keys if each.role == "channel"]
        if channels and self._different([*channels, column]) == self._different(channels):
            return True
        timed = self.number or self.stamp.time
        if not timed or not dated or len(days) < 2:
            return False
        by_hour: dict[str, dict[str, str]] = {}
        for cells in self._rows[:5000]:
            hour = cells[timed.index][10:] if timed.kind is Kind.MOMENT else cells[timed.index]
            by_hour.setdefault(cells[dated.index][:10], {})[hour] = cells[column.index]
        # Days of one word, as weekends are, say nothing against a daily pattern if that word is in it.
        patterns = Counter(frozenset(day.items()) for day in by_hour.values() if len(set(day.values())) > 1)
        usual, count = max(patterns.items(), key=itemgetter(1), default=(frozenset(), 0))
        return count > 1 and {word for _, word in usual} >= set(column.counts)

    def _share_flags(self, flags: Sequence[Column]) -> None:
        """Flags that alternate with columns of values belong each to the one before. Others are for the whole row."""
        values = {lane.value.index: lane for lane in self.lanes if lane.value and lane.slot is None}
        owners = [max((index for index in values if index < column.index), default=-1) for column in flags]
        alternate = len(set(owners) - {-1}) > 1
        for column, owner in zip(flags, owners, strict=True):
            column.flags_all = column.role == "interval_flag" and "A" in map(flag_of, column.counts)
            for lane in [values[owner]] if alternate and owner in values else self.lanes:
                lane.flags.append(column)
                if lane.slot is not None:
                    lane.day_flags.append(column)
                elif lane.value and not column.flags_all and column.index not in self.blocks[0].translated:
                    column.unsure = self._letter_for_actual(column, lane.value)

    def _letter_for_actual(self, flags: Column, value: Column) -> list[str]:
        """Where nothing is flagged actual, a letter on most real values may stand for "measured" or "final"."""
        letters = [text for text, count in flags.counts.items() if len(text) == 1 and 2 * count > value.filled]
        values = {cells[value.index] for cells in self._rows[:5000] if cells[flags.index] in letters}
        return letters if len(values) > 2 and flag_of(letters[0]) != "E" else []


def _assign(columns: Iterable[Column], role: str) -> list[Column]:
    found = list(columns)
    for column in found:
        column.role = role
    return found


def _distinct(labels: Sequence[str]) -> list[str]:
    """A label that comes again is numbered, so that the rulebook can name either column."""
    seen: Counter[str] = Counter()
    found = []
    for index, label in enumerate(labels):
        seen[key(label)] += 1
        repeat = f" ({seen[key(label)]})" if seen[key(label)] > 1 else ""
        found.append(label + repeat if label else f"column {index + 1}")
    return found


def _kind(counts: Counter[str]) -> Kind:
    sample = list(counts)[:_SAMPLE]
    kinds: Counter[Kind] = Counter()
    for text in sample:
        kinds[kind_of(text)] += counts[text]
    if kinds[Kind.DATE] + kinds[Kind.MOMENT] > kinds.total() / 2:
        # A workbook gives midnight as a bare date, and a database gives a date as its midnight.
        found = filter(None, map(in_either_order, sample))
        return Kind.MOMENT if any(minute_of(each.at) for each in found) else Kind.DATE
    if len({text for text in sample if kind_of(text) is Kind.NUMBER}) > len(sample) / 2:
        return Kind.NUMBER  # though one word for "no reading" may fill most rows
    return max(kinds, key=kinds.__getitem__, default=Kind.BLANK)


def _rank(column: Column, name: str = "") -> tuple[bool, bool, int]:
    """The rulebook's column comes first, and then the best name."""
    is_named = column.name == name if name else bool(column.name)
    ranks = [claim.rank for claim in LAYOUT.columns.claims(column.label) if is_named and claim.path == column.name]
    return not is_named, not column.is_mapped, min(ranks, default=0)


def _is_a_constant(column: Column) -> bool:
    return len(column.counts) == 1 and bool(column.whole_numbers())


def _channels(columns: Sequence[Column]) -> list[Lane]:
    """One of several goes by its direction or else its label, but the plainly named one keeps the row's channel."""
    lanes = [Lane(column) for column in _assign(columns, "interval_value")]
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
