"""What pages and tables call a promise's fields."""

from kitcore.layout import Layout, Part

from . import columns, parser, tables
from .schema import Snapshot

LAYOUT = Layout(
    Snapshot,
    names={
        "id": "(arrangement|ptp|promise (to pay)?)(id|no|ref), ~id; "
        "ptp, ~ref, ~account (id|no|ref)?, ~customer (id|no)",
        "customer": "customer name, debtor; debtor name, client (name)?, company, account name",
        "run_at": "run date, run time, snapshot date, as of, as of date; run (date)? (time|timestamp), "
        "(scheduled run|snapshot|report|review|extract) date, snapshot, as at date, ~date",
        "run_number": "; run",
        "generation": "; gen",
        "recorded_on": "promise recorded on, promise recorded",
        "promised_amount": "amount promised, promise amount, promised; "
        "(ptp|promise to pay|arrangement) amount, ~amount, ~amount due",
        "promised_by": "promise due date, promise due, promised for, "
        "(promised? (by|to pay|payment)|ptp due|pay by) date, "
        "pay by, ptp date, promised date, promise date, date promised, ?due date; ~due",
        "credited": "credited amount, amount credited, credited to date, ?paid to date; "
        "(amount|total|cash) credited, credited (amount|to date|so far)?, "
        "?(amount|total|cash) (paid|received), ?(paid|received)(amount|to date|so far)?, ?payments received",
        "outstanding": "; outstanding amount",
        "dispute_flag": "ledger dispute flag, billing ledger dispute flag, dispute, disputed; "
        "(in|open|is|has|ledger|billing|invoice|under)* disputed? (flag|open|status|yn)?",
    },
    parts={
        "note": Part(
            "(collectors?|collections?|call|account|latest|last)? (notes?|comments?|remarks?|memos?|narrative)",
            repeats=True,
            text="~text, ~body, ~details?, ~description",
            date="noted date, date noted, ~date, ~recorded (date)?, ~(created|logged|entered) (date)?, "
            "~(call|contact) date, ~timestamp, ~time",
        ),
        "activity": Part(
            "activity (log)?|log|ledger|events?|transactions?",
            type="entry type, ~type, ~kind, ~entry, ~text, ~description",
            date="~date",
            amount="~amount",
            new_terms="renegotiat(ed|ion) date, date renegotiated",
        ),
    },
    when=("run_at",),
    needs=("id", "run_at", "promised_amount", "promised_by", "credited"),
    marks=("id", "promised_amount", "promised_by", "credited", "generation"),
    prose="note",
    signs=("dispute_flag", "renegotiated"),
    statuses=columns.statuses,
    check=columns.check,
    sections={
        "figures": r"arrangement(?: details)?|cash position",
        "policy": r"(?:collections? )?policy|synthetic record",
        "log": r"(?:account )?activity(?: log)?|ledger(?: log| activity)?",
        "notes": r"(?:(?:collector(?: s|s)?|collections?|call) )?(?:notes?|comments|remarks)"
        r"(?: (?:from|by) (?:the )?collectors?|(?: for)? this (?:run|week))?",
    },
    from_page=parser.read,
    from_rows=tables.read,
)
