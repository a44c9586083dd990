"""What pages and tables call a register's fields."""

from kitcore.layout import Layout, Part

from . import columns, parser, tables
from .schema import Register

_NUMBER = "|".join(" ".join(parser.ORDINALS).split()) + r"|\d\d?(?:st|nd|rd|th)?"
LAYOUT = Layout(
    Register,
    names={
        "id": "register (id|no|ref), option id, ~id, ~ref; (register|option|agreement|deal|contract)(id|no|ref)?",
        "property_title": "~title; work, project, (work|book|project) title",
        "rights_holder": "grantor, grantor of record, ~owner; "
        "(rights holder|grantor|owner) name, rights owner, licensor, holder, ~author",
        "grantee": "; optionee, licensee, grantee name",
        "register_as_of": "as of, (register)? as (date)+; (report|snapshot|run|extract) date",
        "clock_basis": "~basis; basis, clock, clock (type|starts|runs from)",
        "triggering_event": "trigger event, ~trigger; trigger",
        "trigger_status": "; (triggering)? event status, trigger(ing)? (event)? (occurred|happened|met), occurred",
        "trigger_date": "~event date, ~trigger occurred, ~occurred; "
        "trigger(ing)? (event)? (occurred)? date, event date, "
        "trigger(ing)? (event)? occurred",
        "initial_term_months": "initial (option)? (term|period) (months)?, option (term|period), ~term, ~term months; "
        "initial (option)? (term|period)? (in)? months, (initial)? option (term|period)(months)?",
        "extension_months_each": "",
        "register_status": r"(register|recorded|stated|option|current) status (as \w+)?, "
        "status (date|per)? (register|option|file), ~status",
        "clerk_note": "clerks? (notes?|remarks?), ~note, ~notes; ~comments?",
        "suspension": "suspensions, force majeure; tolling, tolled, fm",
    },
    parts={
        "grant": Part(
            "grants?",
            repeats=True,
            date="(other|alt|alternate|alternative|disputed|conflicting)? (option)? grant(ed)? dates? (alt|other)?, "
            "(option)? granted, date (granted|grant), option date",
        ),
        "extension": Part(
            "ext|extensions?|renewals?",
            terms="",
            months="months, ~term months, ~length (months)?, ~terms?, ~period (months)?, ~duration (months)?",
            perfected_by="perfected by, perfection (method)?, ~method, ~type, ~by, ~requires, ~basis",
            recorded="recorded (as)?, exercised (date)?, exercise date, ~status, ~taken",
            payment="payment (line|details?|record|evidence|notes?|text)?",
            payment_ref="(payment|pay|fee) (ref|id|no)",
            payment_date="(payment|paid) date, date paid, ~(fee)? paid",
            notice="notice (line|details?|record|evidence|notes?|text)?",
            notice_to="(notice)? served (date|upon|to), notice (to|party|recipient)",
            notice_date="notice date, date served",
            evidence="evidence",
            number="~no, ~seq(uence)?",
            remark="~notes?, ~comments?, ~fee, ~amount",
        ),
        "suspension": Part(
            "suspensions?|suspended|force majeure",
            start="~start (date)?, ~from",
            end="~end (date)?, ~to, ~until",
            cause="~reason",
        ),
    },
    when=("register_as_of",),
    needs=("id", "rights_holder", "register_as_of", "initial_term_months"),
    marks=("rights_holder", "grant_date", "clock_basis", "initial_term_months", "grantee", "extension_perfected_by"),
    prose="clerk_note",
    statuses=columns.statuses,
    guess=columns.guess,
    check=columns.check,
    sections={
        "grant": r"option granted(?: date| on)?|(?:option )?grant date|date (?:of grant|granted)",
        "extension": rf"(?:(?:{_NUMBER}) )?(?:option )?(?:extension|renewal)(?: period| term)?(?: no)?"
        rf"(?: (?:{_NUMBER}|[a-d]|i{{1,3}}))?",
        "suspension": rf"(?:suspensions?|force majeure)(?: (?:{_NUMBER}))?",
        "history": r"(?:filing|file) history",
    },
    inline=True,
    remarks=("history", "clerk_note"),
    from_page=parser.read,
    from_rows=tables.read,
)
