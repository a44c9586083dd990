"""The fifty planted stories, three weeks each."""

from dataclasses import dataclass

from corpora.ptp_watch.model import AGREED, ASKED, DISPUTE, IN_FLIGHT, NO_REASON, PO, SHORT


@dataclass(frozen=True)
class Week:
    paid: int = 0  # per cent of the promise credited so far
    notes: tuple[str, ...] = ()  # oldest first; if empty, the week gets a note that moves only the driver, or none
    flag: bool = False
    logged: bool = False  # the log records a renegotiation
    new_due: int | None = None  # the next generation appears, due this many days after this run


@dataclass(frozen=True)
class Story:
    weeks: tuple[Week, Week, Week]
    copies: int = 1
    due: int | None = None  # days after the first run; already past if not given
    large: bool = False
    amount: str | None = None
    generation: int = 1


_UNPAID = (Week(), Week(), Week())

STORIES = (
    # Kept.
    Story((Week(100), Week(100), Week(100)), due=1),
    Story((Week(), Week(0, (IN_FLIGHT,)), Week(100)), 2),
    Story((Week(30), Week(100), Week(100)), 2, due=4),
    # Not yet due, with the edges of the reminder rule.
    Story(_UNPAID, 2, due=24),
    Story(_UNPAID, 2, due=9),
    Story(_UNPAID, due=10),
    Story((Week(), Week(20), Week(20)), due=7),
    Story((Week(), Week(50), Week(50)), due=8),
    Story((Week(), Week(0, (DISPUTE,)), Week(49)), due=15),
    # Broken three times.
    Story(_UNPAID, 3),
    Story((Week(0, (ASKED,)), Week(), Week(0, (ASKED,))), 2),
    Story((Week(40, (SHORT,)), Week(40), Week(40, (SHORT,))), 2),
    # Cash between runs.
    Story((Week(10), Week(35, (SHORT,)), Week(60)), 2),
    Story((Week(), Week(), Week(45, (SHORT,))), 2),
    Story((Week(), Week(25), Week(25))),
    # Large promises.
    Story(_UNPAID, large=True),
    Story(_UNPAID, amount="25000.00"),
    Story(_UNPAID, amount="24999.99"),
    Story((Week(), Week(30), Week(30)), large=True),
    Story((Week(0, (DISPUTE,)), Week(flag=True), Week()), large=True),
    # Disputes.
    Story((Week(), Week(flag=True), Week(flag=True)), 2),
    Story((Week(), Week(0, (DISPUTE,)), Week(0, (DISPUTE,))), 2),
    Story((Week(flag=True), Week(0, (DISPUTE,)), Week(20))),
    # Renegotiations. The last story's falls between two runs' logs, so only the generation shows it.
    Story((Week(), Week(0, (AGREED,), logged=True), Week(new_due=12))),
    Story((Week(), Week(logged=True), Week(new_due=-2)), 2, generation=2),
    Story((Week(), Week(0, (AGREED,)), Week(new_due=-1)), 2),
    Story((Week(0, (AGREED,)), Week(new_due=-1), Week())),
    Story((Week(), Week(0, (ASKED,)), Week(0, (AGREED,))), generation=3),
    Story((Week(), Week(), Week(new_due=-1))),
    # Returned payments.
    Story((Week(50), Week(), Week())),
    Story((Week(100), Week(40), Week(40))),
    Story((Week(), Week(60), Week(15))),
    # Two notes in a run. None follows a dispute or an agreement, where it could be taken to undo it.
    Story((Week(0, (PO, IN_FLIGHT)), Week(0, (PO, NO_REASON)), Week())),
    Story((Week(), Week(0, (NO_REASON, DISPUTE)), Week(0, (IN_FLIGHT, PO)))),
    Story((Week(0, (ASKED, NO_REASON)), Week(0, (ASKED, AGREED)), Week(new_due=2))),
    Story((Week(20, (IN_FLIGHT, SHORT)), Week(20), Week(20, (SHORT, ASKED)))),
)
