"""No never-sent value is in any request that leaves the process."""

import json
import re

import pytest
from pydantic import BaseModel

import kitcore
from kitcore import privacy
from tests.support.desk import CONTACT, account, extension, meter, promise, read, register, sections
from tests.support.recorder import recording

QUOTING = (
    "ottilie Placeholder (O.Placeholder@example.org, 2025550163) of 77 Specimen Rd, Sampleford, account 5521 908344,"
    " says the marmalade arrived late"
)
CONTACT_VALUES = ["ottilie", "placeholder", "555 0163", "5550163", "specimen r", "sampleford", "908344"]
# Each document, and what must not leave. Every one has a passage that says "marmalade".
CASES = {
    "option_clock": (
        register(
            extension("payment", "the marmalade fee went by wire WT-80412 on 2025-12-01"),
            status="live and kicking",
            Filing_History="reindexed by the quince team",
            Clerk_Note="Between us, the damson deal is off.",
        ),
        ["kicking", "quince", "damson"],
    ),
    "ptp_watch": (promise(1, QUOTING), CONTACT_VALUES),
    "credit_refund": (
        account("Mockridge asked Figmentson about marmalade and CR-01 on AR-550172."),
        ["mockridge", "refunds desk", "figmentson", "550172", "laboratory levy", "sponsor wire", "3,100", "04-20"],
    ),
    "interval_gap": (
        meter(1, "AQ", f"00:30 Q {QUOTING}", value="7.319", Operational_Notes="00:30 the damson key is under the mat"),
        [*CONTACT_VALUES, "7.319", "damson"],
    ),
}
OTHER_NAMES = {
    "Account Contact": "Who To Ring",
    "Customer Contact": "Site Occupier",
    "Collector Notes": "Diary",
    "Operational Notes": "Shift Log",
    "Clerk Note": "Desk Remarks",
    "Filing History": "Paper Trail",
    "Register Status": "Standing",
    "Account notes": "Diary",
    "Posted credits": "Money In",
    "Posted charges": "Money Out",
}


def renamed(text):
    return re.sub("|".join(OTHER_NAMES), lambda match: OTHER_NAMES[match[0]], text)


def unmarked(text):
    return "\n".join(f"{title}\n{body}" for title, body in sections(text))


LAYOUTS = {
    "as it is": str,
    "renamed": renamed,
    "unmarked": unmarked,
    "renamed and unmarked": lambda text: unmarked(renamed(text)),
    "renamed and reordered": lambda text: "\n".join(f"# {t}\n{body}\n" for t, body in sections(renamed(text))[::-1]),
    "renamed, in a table": lambda text: re.sub(r"(?m)^([A-Z][\w -]+?) +: (.*)", r"| \1 | \2 |", renamed(text)),
    "another author label": lambda text: text.replace("\nby:", "\nentered by:"),
}


async def leaked(text, secrets):
    with recording() as (options, requests):
        result = await kitcore.read(text, **options)
    sent = json.dumps(requests).casefold()
    assert result.error is None and "marmalade" in sent
    return [secret for secret in secrets if secret in sent]


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("layout", LAYOUTS)
async def test_no_never_sent_value_leaves(name, layout):
    text, secrets = CASES[name]
    assert all(secret in text.casefold() for secret in secrets)
    assert await leaked(LAYOUTS[layout](text), secrets) == []


@pytest.mark.parametrize("name", ["ptp_watch", "credit_refund", "interval_gap"])
async def test_that_check_fails_without_the_mask(name, monkeypatch):
    monkeypatch.setattr(privacy.Secrets, "spans", lambda self, text, **_: [])
    assert await leaked(*CASES[name])


@pytest.mark.parametrize("name", CASES)
async def test_that_check_fails_if_the_page_is_sent_in_place_of_its_passages(name, monkeypatch):
    def whole_page(passages, **_):
        return [kitcore.Passage(passage.question, text, passage.subject, passage.ref) for passage in passages]

    monkeypatch.setattr("kitcore.layout._parser._guarded", whole_page)
    text, secrets = CASES[name]
    assert await leaked(text, secrets) == secrets


class Gist(BaseModel):
    gist: str


@pytest.mark.parametrize(
    "text",
    [
        CASES["ptp_watch"][0],
        renamed(CASES["ptp_watch"][0]),
        unmarked(CASES["ptp_watch"][0]),
        CASES["ptp_watch"][0].replace("Road, Sampleford\nAccount", "Road\nSampleford\nAccount"),
    ],
    ids=["as it is", "renamed", "unmarked", "address on two lines"],
)
async def test_a_whole_page_goes_without_its_contact_section(text):
    with recording(lambda _: {"gist": "late"}) as (options, requests):
        result = await kitcore.read(text, schema=Gist, **options)
    sent = json.dumps(requests).casefold()
    assert "marmalade" in sent and "8,000.00" in sent and "withheld" in {each.code for each in result.warnings}
    assert [secret for secret in CONTACT_VALUES if secret in sent] == []


@pytest.mark.parametrize(
    ("name", "note", "sent"),
    [
        ("Bill Price", "Bill says the bill has the wrong price", "[withheld] says the bill has the wrong price"),
        ("zoë quux", "Zoe\u0308's away", "[withheld]'s away"),
        ("Accounts Payable", "accounts payable owe 8,000.00 from 2026-05-28", None),
        ("Ottilie", "try (312) 555-0199 or x@example.net", "try [withheld] or [withheld]"),
    ],
)
async def test_masking_takes_the_contact_and_leaves_the_meaning(name, note, sent):
    result = await read(promise(1, note).replace(CONTACT, CONTACT.replace("Ottilie Placeholder", name)))
    assert [reading.text for reading in result.readings] == [sent or note]


@pytest.mark.parametrize(
    "contacts",
    [
        "| Role | Name | E-mail |\n|---|---|---|\n| Dispute desk | Lee Mockridge | lee@example.com |",
        "Name\tPhone\tEmail\nLee Mockridge\t\tlee@example.com",
        "Lee Mockridge, lee@example.com",
        "- Lee Mockridge <lee@example.com>",
    ],
)
def test_contacts_in_columns_or_with_no_labels_are_masked_where_quoted(contacts):
    note = "Mockridge raised a dispute from lee@example.com."
    doc = kitcore.Document(f"## Contacts\n{contacts}\n\n## Notes\n{note}\n")
    sent = privacy.masked(doc.text, privacy.withheld(doc)).splitlines()[-1]
    assert privacy.secrets_of(doc).mask(note) == sent == "[withheld] raised a dispute from [withheld]."


@pytest.mark.parametrize("label", ["Accounts payable contact", "Name of contact", "Primary"])
async def test_a_name_under_any_label_and_a_postcode_are_withheld_but_a_job_title_is_not(label):
    contact = f"{label} : Ottilie Placeholder, Purchase Ledger Clerk\nAddress : 7 Specimen Road, Sampleford ZZ1 4AB"
    result = await read(promise(1, "Ottilie of ZZ1 4AB awaits the purchase order").replace(CONTACT, contact))
    assert result.readings[0].text == "[withheld] of [withheld] awaits the purchase order"


async def test_the_student_is_withheld_as_well_as_the_bursar():
    text = account("Quillfeather rang Figmentson about CR-01.").replace(
        "Bursar", "Student name: Jo Quillfeather\nBursar"
    )
    assert (await read(text)).readings[0].text == "[withheld] rang [withheld] about CR-01."


async def test_a_surname_that_is_a_job_is_withheld_and_a_teams_words_are_not():
    contact = "Name : Tom Head\nPhone : +1 202 555 0163\nTeam : Dispute Resolution"
    result = await read(promise(1, "Mr Head says they dispute it").replace(CONTACT, contact))
    assert result.readings[0].text == "Mr [withheld] says they dispute it"
