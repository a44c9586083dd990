"""The twenty-four planted meter-days. Hours count from the first run, so the runs are at 0, 8, 16, 24 and 32."""

from dataclasses import dataclass

from corpora.interval_gap.model import Fate, Flag


@dataclass(frozen=True)
class Hole:
    flag: Flag
    fate: Fate
    heals_by: int | None = None  # it heals in the eight hours before this one
    misleading: bool = False
    unexplained: bool = False


@dataclass(frozen=True)
class Case:
    holes: tuple[Hole, ...]
    close: int = 54
    lag: int = 4
    zero_reads: bool = False
    estimates: bool = False
    expected_on_file: bool = True
    close_on_file: bool = True


def _heals(flag: Flag, by: int, *, misleading: bool = False) -> Hole:
    return Hole(flag, "heals", by, misleading)


M_STUCK, M_GONE = Hole("M", "stuck"), Hole("M", "gone")
Q_STUCK, Q_GONE = Hole("Q", "stuck"), Hole("Q", "gone")
Q_SOUNDS_GONE, Q_SOUNDS_STUCK = Hole("Q", "stuck", misleading=True), Hole("Q", "gone", misleading=True)
Q_BARE, ABSENT = Hole("Q", "stuck", unexplained=True), Hole("absent", "stuck")

CASES = (
    # Complete from the start, or without help.
    Case((), zero_reads=True),
    Case((), close=28, estimates=True),
    Case((_heals("M", 8), _heals("Q", 16)), zero_reads=True),
    Case((_heals("M", 8), _heals("Q", 16, misleading=True), _heals("absent", 24))),
    # A pause before healing draws a needless re-poll. A second stall must not draw another.
    Case((_heals("M", 16), _heals("Q", 24)), estimates=True),
    Case((_heals("M", 16), M_STUCK, Q_SOUNDS_STUCK), zero_reads=True),
    # Stalled from the second run.
    Case((M_STUCK, Q_STUCK), lag=6),
    Case((M_STUCK, Q_GONE, Q_SOUNDS_GONE), close=38, zero_reads=True),
    Case((Q_GONE, Q_SOUNDS_STUCK), lag=2),
    Case((Q_BARE, Q_GONE, M_GONE), estimates=True),
    Case((ABSENT, Q_SOUNDS_GONE), close=42, lag=8),
    # Healing hides a gap that is stuck.
    Case((_heals("M", 8), M_STUCK, Q_SOUNDS_STUCK, Q_STUCK), zero_reads=True),
    Case((_heals("M", 8), _heals("Q", 16), Q_BARE, Q_GONE), close=36, lag=6),
    Case((_heals("Q", 8), _heals("M", 16), _heals("M", 24), Q_SOUNDS_GONE), close=36, lag=8),
    # The window closes during the watch, twice exactly at a run.
    Case((M_STUCK, Q_GONE, Q_STUCK), close=14, lag=8, zero_reads=True),
    Case((M_STUCK, Q_SOUNDS_STUCK), close=16, lag=6),
    Case((_heals("M", 8), ABSENT, Q_SOUNDS_GONE), close=20, lag=6),
    Case((_heals("M", 8), _heals("Q", 16), M_STUCK, Q_GONE), close=24, zero_reads=True),
    Case((Q_STUCK, Q_BARE, _heals("M", 40)), close=26, estimates=True),
    Case((_heals("Q", 8), M_STUCK, Q_SOUNDS_STUCK), close=30, lag=12),
    Case((M_GONE, Q_SOUNDS_GONE, Q_GONE), close=30, lag=2, zero_reads=True),
    # Missing context.
    Case((M_STUCK, Q_GONE), expected_on_file=False),
    Case((_heals("M", 16), Q_STUCK), close_on_file=False, zero_reads=True),
    Case((M_STUCK,), close=28, expected_on_file=False),
)
