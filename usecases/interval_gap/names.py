"""What pages and tables call a meter-day's fields."""

from kitcore.layout import Layout, Part

from . import parser
from .schema import MeterDay

LAYOUT = Layout(
    MeterDay,
    names={
        "service_point": "service point id, nmi, meter point, mpan, meter id, meter; "
        "(service point|meter point|usage point|site|sp)(id|no|ref)?, mprn, icp, esiid, "
        "meter (no|serial (no)?)",
        "channel": "suffix, register; (channel|register) id, nmi suffix, data stream, obis (code)?",
        "flow_date": "flow date meter day read, meter day, read date, interval date; "
        "(reading|settlement|trading|usage) date, date, day",
        "run_at": "snapshot, snapshot time, run time, as of, as of date; (snapshot|run) (taken)? (date|timestamp)",
        "run_number": "; run",
        "previous_run": "previous scheduled run",
        "interval_minutes": "interval length minutes; interval (length)? mins?, resolution",
        "expected": "expected intervals, expected count",
        "close": "settlement closes, close of settlement; "
        "settlement close (date|time), settlement (deadline|cut off), (settlement)? window closes?",
        "lag_hours": "(re poll)? recovery lag (hours|date file)?",
        "flags": "; (interval|quality) flags",
        "timezone": "; tz, zone",
    },
    parts={
        "interval": Part(
            "intervals?|periods?|slots?|settlement period",
            number="~no, ~index",
            start="(read|reading|local)? (start|from|begin|beginning|starting) (date)? (time|timestamp)?",
            end="(read|reading|local)? (end|to|ending) (date)? (time|timestamp)?",
            time="(read|reading|local)? (timestamp|date time|time|ts)",
            value="(value|read|reading|consumption|usage|energy) (value)? (in)? (k? wh)?, k? wh, v",
            flag="(read|reading|data)? (flag|quality|qual|status) (flag|code|cd|method|ind|indicator)?, q",
            substitute="substitute (value)?, (is)? missing",
        ),
        "reason": Part(
            "(quarantine)? reasons?",
            repeats=True,
            text="~text, ~description",
            code="~code",
            span="range, time range, ~intervals",
            first="~first",
            last="~last",
            start="~from, ~start",
            end="~to, ~end",
        ),
    },
    by="service_point",
    when=("channel", "flow_date", "run_at"),
    marks=("service_point", "expected", "interval_minutes", "close", "flow_date"),
    sections={
        "figures": r"service point|settlement terms|completeness position|synthetic record",
        "register": r"interval (?:register|data|reads)|load curve",
        "reasons": r"quarantine reasons?(?: [a-z ]*)?",
        "notes": r"(?:operational|operator|analyst) (?:notes?|remarks?|comments?)|notes",
    },
    from_page=parser.read,
)
