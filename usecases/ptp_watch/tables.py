"""Reads promises from tables: a row for each arrangement and run, with notes in a column or a second table."""

import re
from collections.abc import Iterator, Mapping
from datetime import date, datetime

from kitcore.layout import Group, Part, Tables, key, read_value, split_moment, unquote
from kitcore.types import DocumentError

from . import parser
from .log import Logged, records_new_terms
from .schema import Rules, Snapshot

TABLES = Tables(
    Snapshot,
    names={
        "id": "(arrangement|ptp|promise (to pay)?)(id|no|ref), ptp, ~id, ~ref, "
        "~account (id|no|ref)?, ~customer (id|no)",
        "customer": "debtor name, client (name)?, company, account name",
        "run_at": "run (date)? (time|timestamp), (scheduled run|snapshot|report|review|extract) date, snapshot, "
        "as date date, ~date",
        "run_number": "run",
        "generation": "gen",
        "promised_amount": "(ptp|promise to pay|arrangement) amount, ~amount, ~amount due",
        "promised_by": "(promised? (by|to pay|payment)|ptp due|pay by) date, pay by, "
        "ptp date, promised date, promise date, "
        "date promised, due date, ~due",
        "credited": "(amount|total|cash) (credited|paid|received), (credited|paid|received)(amount|to date|so far)?, "
        "payments received",
        "outstanding": "outstanding (amount|date promise)",
        "dispute_flag": "(in|open|is|has|ledger|billing|invoice|under)* disputed? (flag|open|status|yn)?",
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
    signs={
        "dispute_flag": r"disput|\bquer(?:y|ied)|contested",
        "renegotiated": r"re[- ]?negotiat|reschedul|restructur",
    },
)
_NEXT_ENTRY = re.compile(r" ?[|;] ?(?=\[?\d{1,4}[-/.]\d\d?[-/.]\d)")
_NOTHING = re.compile(r"\W*(?:none|nil|n/a|no (?:notes?|entries))?\W*", re.IGNORECASE)
_GENERAL_DATE = re.compile(r"date|(?:date )?(?:recorded|created|logged|entered)(?: date| on| at)?")
_PAYMENT = re.compile(r"(?:payment|paid|receipt|received|instal+ment)\W?(?:date|on|ref|id|no|number)", re.IGNORECASE)
When = date | datetime | None


def snapshot(rulebook: Rules, group: Group) -> Snapshot:
    values = group.values()
    payments = {tuple(text for label, text in row.others() if _PAYMENT.search(label)) for row in group.rows}
    if len(payments - {()}) > 1 and not group.has("activity"):
        raise DocumentError("credited: has a row for each payment. Give the total credited so far, in one row.")
    values["dispute_flag"] = values.get("dispute_flag") or "no"  # a ledger leaves the flag blank unless it is set
    if "run_at" not in values and group.doc.as_of:
        values["run_at"] = group.doc.as_of.isoformat()
    undated = {"date": ""} if rulebook.columns.get("note_date") == "" else {}
    notes = [note for entry in group.each("note") for note in _dated(group, entry | undated, "text", "note date")]
    log: list[Logged] = []
    for entry in group.each("activity"):
        if not _NOTHING.fullmatch(stated := entry.get("new_terms", "")):
            entry = {"type": "renegotiated", "date": stated}
        for when, text in _dated(group, entry, "type", "activity date"):
            if (done := records_new_terms(text)) and not when:
                values["renegotiated"] = "yes"
            else:
                log.append((when, done))
    shared = any(row.shared for row in group.rows)
    found = parser.build(group.fields(values), group.secrets, rulebook, dict.fromkeys(notes), log, shared)
    passed_over = found.notes_of_other_runs and not found.notes and "note_date" not in rulebook.columns
    return (
        found.model_copy(update={"note_date_unclear": True}) if passed_over and _may_date_the_promise(group) else found
    )


def _may_date_the_promise(group: Group) -> bool:
    """In a promise's only row, a column such as "Created" need not be the date of its note."""
    index = (plan := group.rows[0].plan).parts.get("note", {}).get(0, {}).get("date")
    return len(group.rows) == 1 and index is not None and bool(_GENERAL_DATE.fullmatch(key(plan.labels[index])))


def _dated(group: Group, entry: Mapping[str, str], name: str, title: str) -> Iterator[tuple[When, str]]:
    """A cell's entries. Each is dated by a column of dates or by its own first word, or else is this run's."""
    if _NOTHING.fullmatch(cell := entry.get(name, "")):
        return

    def opens(line: str) -> tuple[date | datetime, str] | None:
        found = split_moment(line.lstrip("["), group.spelling)
        return found and (found[0], found[1].lstrip("]:|,- \t"))

    with read_value(title):
        if stated := entry.get("date"):
            if not (found := opens(stated)):
                raise ValueError(f"{stated[:60]!r} is not a date")
            listed: list[tuple[When, str]] = [(found[0], cell)]
        else:
            listed = []
            for paragraph in re.split(r"\n\s*\n", _NEXT_ENTRY.sub("\n", cell)):
                for index, line in enumerate(paragraph.splitlines()):
                    if (found := opens(line.strip())) or not index:
                        listed.append(found or (None, line))
                    else:
                        listed[-1] = listed[-1][0], f"{listed[-1][1]} {line}"
    for when, text in listed:
        if when is None and group.at and group.at.shared:
            raise DocumentError(f"{title}: is missing, so it could belong to any of this arrangement's runs")
        yield when, unquote(" ".join(text.split()))
