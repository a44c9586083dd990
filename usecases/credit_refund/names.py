"""What pages and tables call an account's fields."""

from kitcore.layout import Layout, Part

from . import columns, parser, tables
from .schema import Account

LAYOUT = Layout(
    Account,
    names={
        "id": "account, account id, student account, student id, ~id; "
        "(student)? account (id|no|ref), student (no|ref), ~student",
        "run_at": "refund run, refund run date, run staged, run date, run time, as of; "
        "(refund)? run (staged)? (date|time|date time|timestamp), staged (date)?, as date (date)?",
        "threshold": "; countersign (above|threshold)",
        "charges": "posted charges; charges total",
        "student": "student name",
        "bursar": "bursar named for this run",
    },
    parts={
        "credit": Part(
            "(posted)? credits?",
            ref="credit (line|no), ~ref, ~id, ~no",
            amount="~amount, ~value",
            status="~status, ~state, ~(is)? (open|active) (flag|closed)?",
            posted="posted (date)?, posting date, date posted",
            description="posting description, ~description, ~fund, ~source",
        ),
        "note": Part(
            "(account)? (notes?|comments?|remarks?|memos?)",
            text="text, body, ~details?, ~description",
            id="~id, ~no, ~ref, ~note",
            recorded="recorded (date)?, date recorded, ~(recorded|date) time, ~timestamp, "
            "~(created|logged|entered|entry|activity) (date)?, ~date (created|logged|entered), date note, ~date",
            time="~time",
            by="author, (recorded|entered|written|created|updated|added|logged) by, "
            "~by, ~user, ~staff (member)?, ~advis[eo]r, ~operator, ~officer, ~clerk",
        ),
        "charge": Part("(posted)? charges?", item="item, ~description", amount="~amount"),
    },
    when=("run_at",),
    needs=("run_at", "credit_ref", "credit_amount"),
    marks=("id", "threshold", "credit_ref", "note_id"),
    prose="note",
    signs=("credit_status",),
    statuses=columns.statuses,
    check=columns.check,
    sections={
        "charges": r"(?:posted )?charges(?: posted)?",
        "credits": r"(?:posted )?credits(?: posted)?",
        "notes": r"(?:account )?notes",
        "note": r"(?:note )?n ?\d+|note \d+",
    },
    from_page=parser.read,
    from_rows=tables.read,
)
