"""Step 3: reads each row into intervals, and files those under their meter, channel and snapshot."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache, lru_cache, partial
from itertools import repeat

from kitcore.layout import Ambiguous, Spelling
from kitcore.types import DocumentError

from .cells import minutes_between, when
from .columns import Column
from .days import midnight
from .lanes import Lane
from .marks import gist, mark_of, value_mark
from .plan import Plan
from .rows import Batch, Block, Row
from .series import Name, Source, Stamp, Store
from .times import Times, is_utc


class Failures:
    """What could not be read. Each cause gives one error, however many rows or days it has."""

    def __init__(self) -> None:
        self._first: dict[str, tuple[str, str]] = {}
        self._counts: Counter[str] = Counter()

    def add(self, message: str, place: str, count: int = 1) -> None:
        cause = re.sub(r"'.*'|\d+", "", message)
        self._first.setdefault(cause, (message, place))
        self._counts[cause] += count

    def errors(self) -> Iterator[DocumentError]:
        for cause, (message, place) in self._first.items():
            more = self._counts[cause] - 1
            error = DocumentError(f"{message} (and so for {more:,} more)" if more else message)
            error.place = place
            yield error


class Reader:
    """Fills a `Store`. Each distinct cell is worked out once, as a large file repeats a few many times."""

    def __init__(self, spelling: Spelling, failures: Failures) -> None:
        self.store, self._failures, self._has_zone = Store(), failures, spelling.zone is not None
        self._series: dict[tuple[object, ...], int] = {}
        self._when = cache(partial(when, spelling=spelling))
        self._numbers = cache(_numbers_in)
        self._gist = lru_cache(maxsize=16_384)(gist)
        self._marker, self._stamper = cache(self._new_marker), cache(self._new_stamper)
        self._nth = cache(self._nth_stamp)

    def read(self, plan: Plan, block: Block, meter: str, channel: str) -> None:
        """`meter` and `channel` are the block's own, for where its rows name none."""
        naming, day = plan.naming(), stated_date(block)
        lane_names = {(lane.meter, lane.channel or channel) for lane in plan.lanes}
        series_of = {names: cache(partial(self._series_of, plan, block, meter, *names)) for names in lane_names}
        sparse = plan.columns.sparse(block, [*naming, plan.times.date])
        for batch in block.batches(partial(_filled_down, sparse=sparse) if sparse else iter):
            series = {names: list(batch.each(function, naming)) for names, function in series_of.items()}
            sources = sources_in(batch, plan, block)
            for lane in plan.lanes:
                stamps = batch.each(self._stamper(plan.times, lane.date or day, lane.slot, lane.minutes), plan.times)
                values = map(self._gist, batch.columns[lane.value.index]) if lane.value else repeat("")
                marks = map(self._marker(lane), values, *batch.under(lane.flags))
                self._file(
                    plan,
                    block,
                    lane,
                    zip(series[lane.meter, lane.channel or channel], stamps, marks, sources, strict=False),
                )
            self.store.added(len(sources) * len(plan.lanes))

    def _file(self, plan: Plan, block: Block, lane: Lane, reads: Iterable[tuple[int, int | str, int, Source]]) -> None:
        waiting, names = self.store.waiting, self.store.names
        needs_a_meter, letters = "service_point" in plan.own, plan.own.get("flags")
        for series, stamp, mark, source in reads:
            if needs_a_meter and not names[series].meter:
                stamp = "service_point: has no value"
            if isinstance(stamp, str):
                self.store.unread.setdefault(series, block.place(source[1]))
                if lane is plan.lanes[0]:
                    self._failures.add(stamp, block.place(source[1]))
            elif letters:
                self._file_letters(series, stamp, source[3][plan.kept[letters]], source)
            else:
                waiting[series] += stamp, mark, source

    def _file_letters(self, series: int, day: int, text: str, source: Source) -> None:
        """From a cell with a letter for each interval."""
        letters = re.sub(r"[\s,;|]", "", text)[:3000] or "-"
        marks = {letter: self.store.marks.number(value_mark(letter, "flags")) for letter in set(letters)}
        for number, letter in enumerate(letters):
            self.store.waiting[series] += self._nth(day, number), marks[letter], source
        self.store.added(len(letters))

    def _nth_stamp(self, day: int, number: int) -> int:
        return self.store.stamps.number(Stamp(self.store.stamps.items[day].at, number))

    def note_faults(self, blocks: Sequence[Block]) -> None:
        """A row that is not whole may be any series'."""
        places = []
        for block in blocks:
            for cause, (number, count) in block.faults.items():
                places.append(block.place(number))
                self._failures.add(cause, places[-1], count)
        if places:
            self.store.unread = dict.fromkeys(self._series.values(), places[0]) | self.store.unread

    def _series_of(self, plan: Plan, block: Block, meter: str, lane_meter: str, channel: str, *cells: str) -> int:
        name = name_of(plan, block, cells)
        if "service_point" not in plan.own:
            name = name._replace(meter=lane_meter or name.meter or meter)
        if channel:
            name = name._replace(channel=" ".join(filter(None, (name.channel, channel))))
        alike = (name.meter.casefold(), name.channel.casefold(), self.meaning(name.run))
        if alike not in self._series:
            self._series[alike] = self.store.open(name, plan)
        return self._series[alike]

    def meaning(self, text: str) -> object:
        """What two spellings of one time have in common."""
        try:
            return text and self._when(text).at
        except ValueError:
            return text

    def _new_marker(self, lane: Lane) -> Callable[..., int]:
        @lru_cache(maxsize=256)
        def mark(text: str, *words: str) -> int:
            return self.store.marks.number(mark_of(lane, text, words))

        return mark

    def _new_stamper(self, times: Times, day: str, slot: int | None, minutes: int) -> Callable[..., int | str]:
        @cache
        def stamp(*cells: str) -> int | str:
            """Its number, or why there is none."""
            try:
                return self.store.stamps.number(self._stamp(times, day, slot, minutes, cells))
            except Ambiguous as error:
                raise DocumentError(str(error)) from None
            except (ValueError, OverflowError) as error:
                return str(error)

        return stamp

    def _stamp(self, times: Times, day: str, slot: int | None, minutes: int, cells: Sequence[str]) -> Stamp:
        texts = dict(zip(filter(None, times), cells, strict=True))
        day = texts[times.date] if times.date else day
        if times.time:
            at, minutes = self._moment(times.time, day, texts[times.time])
            if times.end and texts[times.end]:
                minutes = minutes_between(at, self._when(_with_colon(texts[times.end])).at)
            return Stamp(at, None, minutes)
        if times.number:
            number = _whole(texts[times.number])
            if 0 not in self._numbers(times.number):
                number -= 1
            if times.part:
                parts = self._numbers(times.part)
                number = number * len(parts) + parts.index(_whole(texts[times.part]))
            return Stamp(self.midnight(day), number)
        if minutes:
            return Stamp(self.midnight(day) + timedelta(minutes=slot or 0), None, minutes)
        return Stamp(self.midnight(day), slot)

    def midnight(self, text: str) -> datetime:
        day = self._when(text).at if text else None
        if day is None or isinstance(day, timedelta):
            raise ValueError("flow_date: has no date")
        return midnight(day.date() if isinstance(day, datetime) else day, None)

    def _moment(self, time: Column, day: str, text: str) -> tuple[datetime, int]:
        found = self._when(_with_colon(text))
        if isinstance(found.at, timedelta):
            at = self.midnight(day) + found.at
        else:
            at = found.at if isinstance(found.at, datetime) else midnight(found.at, None)
        if self._has_zone and at.tzinfo is None and is_utc(time):
            at = at.replace(tzinfo=UTC)
        return at, found.minutes


def sources_in(batch: Batch, plan: Plan, block: Block) -> list[Source]:
    hashes = map(hash, zip(repeat(block.sheet), map(tuple, batch.rows)))
    return list(zip(repeat(block.index), batch.numbers, hashes, batch.cells(plan.kept)))


def name_of(plan: Plan, block: Block, cells: Sequence[str]) -> Name:
    """From the cells of `plan.naming()`. A spreadsheet's guard against losing a long number's digits is taken off."""
    texts = dict(zip(plan.naming(), cells, strict=True))
    own = block.above.fields | {name: texts[column] for name, column in plan.own.items() if column in texts}
    channel = [own.get("channel", ""), *(texts[column] for column in plan.registers)]
    meter = own.get("service_point", "").lstrip("='").strip('"')
    return Name(meter, " ".join(filter(None, channel)), own.get("run_at", ""))


def stated_date(block: Block) -> str:
    only = block.above.dates[0] if len(set(block.above.dates)) == 1 else ""
    return block.above.fields.get("flow_date", only)


def _numbers_in(column: Column) -> list[int]:
    return sorted({int(text) for text in column.counts if text.isdecimal() and len(text) <= 4})


def _whole(text: str) -> int:
    if not text.isdecimal() or len(text) > 4:
        raise ValueError(f"{text[:40]!r} is not an interval's number")
    return int(text)


def _with_colon(text: str) -> str:
    figures = text.replace(".", "", 1).zfill(4)
    return f"{figures[:2]}:{figures[2:]}" if text and figures.isdecimal() and len(figures) == 4 else text


def _filled_down(rows: Iterable[Row], sparse: Sequence[int]) -> Iterator[Row]:
    above = dict.fromkeys(sparse, "")
    for number, cells in rows:
        filled = list(cells)
        for index in sparse:
            filled[index] = above[index] = cells[index] or above[index]
        yield number, filled
