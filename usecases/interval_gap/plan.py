"""Step 2: gives each column under a header its role, by what its cells hold. Names and the rulebook break ties."""

from collections.abc import Iterator, Sequence

from kitcore.privacy import personal_heading

from .blocks import FEWEST_SLOTS
from .cells import OBIS, UNIT, Kind
from .columns import CODE, STATUSES, WITHHELD, Column, Columns, assign, different
from .lanes import Lane, holds_flags, is_explained, lanes_across, lanes_down, may_be_statuses, share_flags
from .names import LAYOUT
from .rows import Batch, Block
from .schema import Rules
from .times import find_times

NAMING = ("service_point", "channel", "run_at")
# About how many rows show whether a column tells rows of one time apart.
SAMPLED_ROWS = 20_000


class Plan:
    def __init__(self, blocks: Sequence[Block], rules: Rules) -> None:
        self.blocks, self.columns = blocks, Columns(blocks, rules)
        # The columns of a meter-day's own fields, and of each of a row's reasons.
        self.own: dict[str, Column] = {}
        self.reasons: dict[int, dict[str, Column]] = {}
        # Columns of unknown names that tell channels apart.
        self.registers: list[Column] = []

        self._take_named()
        self.lanes = [Lane(None, slot=0)] if "flags" in self.own else lanes_across(self.columns)
        self.rows_are_days = any(lane.slot is not None for lane in self.lanes)
        self.times = find_times(self.columns, rows_are_days=self.rows_are_days)
        self.says_starts = self.times.time is not None and self.times.time.role == "interval_start"
        personal = (each for each in self.columns.free() if personal_heading(each.label) and not each.is_mapped)
        self.personal = assign(personal, WITHHELD)
        if "flags" not in self.own:
            flags = assign((each for each in self.columns.free() if holds_flags(self.columns, each)), "interval_flag")
            self._take_naming()
            self._take_values(flags)
        # The columns that are needed once a row is read, each with its place among them.
        reasons = (column for columns in self.reasons.values() for column in columns.values())
        self.kept = {column: place for place, column in enumerate([*self.own.values(), *self.personal, *reasons])}

    def row_of(self, kept: Sequence[str]) -> list[str]:
        """A row with only its kept cells."""
        cells = [""] * len(self.columns.all)
        for column, place in self.kept.items():
            cells[column.index] = kept[place]
        return cells

    def naming(self) -> list[Column]:
        """The columns that name a row's series."""
        return [*(self.own[name] for name in NAMING if name in self.own), *self.registers]

    def _take_named(self) -> None:
        """The fields that no cell can show, such as which of two times is the close."""
        for column in sorted(self.columns.free(), key=lambda each: each.rank(each.name)):
            if column.name == "flags" and max(map(len, column.counts), default=FEWEST_SLOTS) < FEWEST_SLOTS:
                column.name = "interval_flag"
            if column.name in LAYOUT.names and column.name != "flow_date" and column.name not in self.own:
                self._take(column, column.name)
            elif column.name.startswith("reason_"):
                self._take_reason(column, column.name.removeprefix("reason_"))
        for column in self.columns.free() if 0 in self.reasons else ():
            # Beside a reason, "Description" or "Code" is enough of a name.
            names = {claim.name for claim in LAYOUT.columns.claims(column.label) if claim.owner == "reason"}
            for name in names & ({"text", "code", "first", "last"} - self.reasons[0].keys()):
                self._take_reason(column, name)

    def _take(self, column: Column, name: str) -> None:
        self.own[name], column.role = column, name

    def _take_reason(self, column: Column, name: str) -> None:
        is_another = name in self.reasons.get(column.number, ())
        self.reasons.setdefault(1000 + column.index if is_another else column.number, {})[name] = column
        column.role = f"reason_{name}"

    def _take_naming(self) -> None:
        """A meter is a column of codes, and a channel is whatever else tells two rows of one time apart."""
        labels = [each for each in self.columns.free(Kind.TEXT, Kind.NUMBER) if self._may_be_labels(each)]
        if self.columns.may_guess("channel") and "channel" not in self.own:
            self.registers = assign([each for each in labels if all(map(OBIS.fullmatch, each.counts))][:1], "channel")
        codes = [each for each in labels if all(map(CODE.fullmatch, each.counts))]
        if codes and self._lacks_a_meter():
            self._take(max(codes, key=lambda each: (each.distinct, max(map(len, each.counts)))), "service_point")
        for _ in labels:
            best = self._best_divider([each for each in labels if not each.role and len(each.counts) > 1])
            if not best:
                break
            if self._lacks_a_meter() and all(text[-1].isdigit() for text in best.counts):
                self._take(best, "service_point")
            else:
                self.registers += assign([best], "channel")

    def _lacks_a_meter(self) -> bool:
        is_stated = any("service_point" in block.above.fields for block in self.blocks)
        return not is_stated and "service_point" not in self.own and self.columns.may_guess("service_point")

    def _may_be_labels(self, column: Column) -> bool:
        """Each of its values has many rows, and it is not the only column that could hold the readings."""
        most = self.columns.size if self.rows_are_days else max(self.columns.size // 4, 1)
        if column.name or UNIT.search(column.label) or column.distinct > most:
            return False
        has_other_numbers = bool(self.lanes) or len(self.columns.free(Kind.NUMBER)) > 1
        return column.kind is Kind.TEXT or (has_other_numbers and bool(column.whole_numbers()))

    def _best_divider(self, candidates: Sequence[Column]) -> Column | None:
        if not candidates:
            return None
        known = [*self.naming(), *self.times]
        size, (before, *after) = different(self._sampled(), [known, *([*known, each] for each in candidates)])
        repeats = size - before
        if repeats < (1 if self.rows_are_days else FEWEST_SLOTS):
            return None
        gains = {each: count - before for each, count in zip(candidates, after, strict=True)}
        best = max(candidates, key=lambda each: (gains[each], -each.distinct))
        return best if gains[best] >= min(repeats / 2, before / 5) else None

    def _sampled(self) -> Iterator[Batch]:
        """Of a large table, all the rows of some of its times, however far apart they stand."""
        timed = max(filter(None, self.times), key=lambda each: len(each.counts), default=None)
        if not timed or self.columns.size < 2 * SAMPLED_ROWS:
            return self.columns.largest.batches()
        index, chosen = timed.index, set(list(timed.counts)[:: self.columns.size // SAMPLED_ROWS])
        return self.columns.largest.batches(lambda rows: (row for row in rows if row[1][index] in chosen))

    def _take_values(self, flags: list[Column]) -> None:
        columns = self.columns
        self.lanes = self.lanes or lanes_down(columns, names_its_meter="service_point" in self.own)
        if flags and not self.lanes:
            self.lanes = [Lane(None)]
        flags += assign((each for each in columns.free() if each.name == "interval_substitute"), "interval_substitute")
        for column in columns.free():
            is_suspect = may_be_statuses(columns, column, self.lanes)
            if is_suspect and not is_explained(columns, column, self.naming(), self.times, self.lanes):
                flags += assign([column], STATUSES)
        share_flags(columns, flags, self.lanes)
