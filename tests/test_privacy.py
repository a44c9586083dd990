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


@pytest.mark.parametrize(
    "number",
    [
        *("07700900456", "555-0177", "555.0177", "+44 (0)20 7946 0011", "(03) 9123 4567", "202 - 555 - 0111"),
        *(
            "01 99 00 12 34",
            "01.99.00.12.34",
            "030/1234567",
            "612 345 678",
            "0 7 7 0 0 9 0 0 4 5 6",
            "202\u2013555\u20130111",
        ),
        *("5555 5555 5555 4444", "5555-5555-5555-4444", "3782 822463 10005", "5555 5555\n5555 4444", "**** **** 4444"),
        *("DE89 3704 0044 0532 0130 00", "nl91abna0417164300", "219-09-9999", "QQ 12 34 56 C", "11-12-13 87654321"),
    ],
)
def test_a_personal_number_is_masked_however_it_is_spaced(number):
    sent = privacy.Secrets().mask(f"On 2026-08-03 {number} paid 1,250.00")
    assert sent == "On 2026-08-03 [withheld] paid 1,250.00"


@pytest.mark.parametrize("text", ["sort code 20-11-26", "card ending in 4444", "passport no. X12345", "acct no 554433"])
def test_a_short_number_is_masked_where_it_is_announced(text):
    assert not re.search(r"\d", privacy.Secrets().mask(text))


@pytest.mark.parametrize(
    "text",
    [
        *("2026-08-03", "03/08/2026", "3.8.2026", "08-03-26", "20260803", "2026-08-03T14:00:00+10:00", "2025-2026"),
        *(
            "2026-08-03 14:30",
            "2025-05-02 - 2025-05-12",
            "01/02/2026-05/02/2026",
            "12000 14 March 2026 5000",
            "0900-1700",
        ),
        *(
            "1,250,000",
            "1 250 000",
            "1.250.000,00",
            "1250000.00",
            "$1234567",
            "JPY 123 456 789",
            "1234567 EUR",
            "2500000",
        ),
        *("500.00 2026-08-03", "invoice 4471 - 2500", "CR-01 to CR-40", "period ending 2026-03-31", "5000 12/08"),
    ],
)
def test_dates_and_amounts_survive(text):
    assert privacy.Secrets().mask(f"said {text}.") == f"said {text}."


def test_a_text_is_searched_afresh_once_the_secrets_change():
    secrets, text = privacy.Secrets(), "Vexley of Quay Ltd rang about 7654321"
    assert secrets.mask(text) == "Vexley of Quay Ltd rang about [withheld]"
    secrets.keep("7654321")
    assert secrets.mask(text) == text
    secrets.add("Vexley", person=True)
    assert secrets.mask(text) == "[withheld] of Quay Ltd rang about 7654321"
    secrets.add_party("Quay Ltd")
    assert secrets.mask(text) == "[withheld] of [withheld] rang about 7654321"
    secrets.spare(["vexley"])
    assert secrets.mask(text) == "Vexley of [withheld] rang about 7654321"


async def test_equal_notes_that_are_wrapped_and_masked_are_each_quoted_whole():
    note = "$40 of CR-01 is held,\n   says Figmentson."
    text = account(note, note, note)
    places = {each.ref: (each.quote.start, each.quote.end) for each in (await read(text)).readings}
    assert places == {f"N{n:02}": match.span() for n, match in enumerate(re.finditer(re.escape(note), text), 1)}


async def test_a_credit_is_still_named_by_its_long_number():
    credits = (("CR-20260417001", "900.00", "open"), ("7654321", "50.00", "open"))
    result = await read(account("Hold CR-20260417001 07700900456 and 7654321.", credits=credits))
    assert {(each.subject, each.text) for each in result.readings} == {
        (ref, "Hold CR-20260417001 [withheld] and 7654321.") for ref, *_ in credits
    }


@pytest.mark.parametrize(
    ("line", "note", "sent"),
    [
        ("Customer : Ines Vexley", "vexley is ill, says Ines", "[withheld] is ill, says [withheld]"),
        ("Debtor name : VEXLEY, Ines", "Ms Vexley rang", "Ms [withheld] rang"),
        ("Customer : Prompt Cheque Ltd", "Prompt Cheque sent a cheque", "[withheld] sent a cheque"),
        ("Region : North East", "North East office rang", "North East office rang"),
    ],
)
async def test_a_name_that_the_record_holds_is_masked_in_its_notes(line, note, sent):
    result = await read(promise(1, note).replace("Promise generation", f"{line}\nPromise generation"))
    assert result.readings[0].text == sent


async def test_what_the_customer_said_is_no_name():
    result = await read(promise(1, "  2026-06-01  Rang them.\n  Customer: Disputes Invoice"))
    assert "Disputes Invoice" in result.readings[0].text


@pytest.mark.parametrize(
    ("kind", "labels"),
    [
        ("name", ["Contact", "FirstName", "last_name", "Attn", "AP contact"]),
        ("party", ["Name", "Customer", "DEBTOR_NAME", "Account name", "Bill to", "Entered by"]),
        ("detail", ["E-mail", "Mobile #", "Card No.", "SSN", "Date of birth", "IBAN"]),
        (
            None,
            ["Last contact", "Phone notes", "Customer ID", "Amount", "Rights holder", "Queue name", "Contact method"],
        ),
    ],
)
def test_which_headings_are_personal(kind, labels):
    assert [privacy.personal_heading(label) for label in labels] == [kind] * len(labels)


def page_sent(text):
    return privacy.masked(text, privacy.withheld(kitcore.Document(text)))


@pytest.mark.parametrize("heading", ["## Contact", "Contact details", "Contact\n-------"])
@pytest.mark.parametrize("gap", ["", "\n"])
@pytest.mark.parametrize(
    "after", ["Balance: 88.20\nTerms: net 30", "Order number: 55012345", "Balance 88.20", "Goods stay ours until paid."]
)
def test_what_follows_the_contact_details_is_on_the_page(heading, gap, after):
    sent = page_sent(f"Bill 7\n\n{heading}\nInes Vexley\nRole: Buyer\nPhone: 555-010-0177\n{gap}{after}")
    assert sent.endswith(f"[withheld]\n{gap}{after}") and not re.search("Vexley|Buyer|0177", sent)


async def test_a_use_case_sees_a_field_that_follows_the_contact_details():
    flag = "\nDispute flag on the billing ledger: set"
    moved = promise(flag="set").replace(flag, "").replace(CONTACT, CONTACT + flag)
    assert (await read(moved)).answer == (await read(promise(flag="set"))).answer


@pytest.mark.parametrize(
    "block",
    [
        "Permits Division\nHarbour Office\nTel: 555-010-0177",
        "Name: Permits Division\nTel: 555-010-0177",
        "Ines Vexley, Permits\nDivision, 12 Quay Street, Harbour\nTown; telephone: 555-010-0177",
    ],
)
def test_ordinary_words_of_a_contact_block_stay_in_the_body(block):
    body = "Division 2 covers the permits. Each division keeps the harbour clear."
    sent = page_sent(f"{body}\n\nContact:\n{block}\n")
    assert sent.startswith(body) and not re.search("0177|Vexley|Quay", sent)


def test_spans_are_offsets_into_text_with_decomposed_accents():
    text = "Cafe\u0301 bill for Rene\u0301e Mu\u0308ller: 9.00\n\n## Contact\nName: Renée Müller\nPhone: 555-010-0177\n"
    assert page_sent(text).startswith("Cafe\u0301 bill for [withheld] [withheld]: 9.00\n")


@pytest.mark.parametrize(
    ("old", "new", "same"),
    [
        ("Card 5555 5555 5555 4444 failed", "Card [withheld] failed", True),
        ("Ines Vexley will pay 50", "[withheld] will pay 50", True),
        ("Ines [withheld] will pay", "[withheld] will pay", True),
        ("ring [withheld] [withheld] at the [withheld]", "ring [withheld] at the branch", True),
        ("Ines Vexley will pay 50", "[withheld] will pay 60", False),
        ("[withheld] never paid", "[withheld] paid", False),
        ("Ines paid", "Otto paid", False),
    ],
)
def test_a_passage_is_known_again_under_other_masks(old, new, same):
    assert privacy.same_passage(old, new) == privacy.same_passage(new, old) == same


@pytest.mark.parametrize("heading", ["Name", "Customer", "Debtor Name", "ACCOUNT_NAME"])
async def test_a_rows_note_is_masked_before_it_is_sent_or_stored(tmp_path, heading):
    note = "Vexley gave card 5555 5555 5555 4444 on 2026-08-09 for 50.00 after a dispute"
    table = f"Arrangement,{heading},Queue name,Run date,Promised amount,Promised by,Credited,Notes\n"
    result = await read(f"{table}P1,Ines Vexley,Dispute,2026-08-10,50,2026-08-01,0,{note}", state=tmp_path / "desk.db")
    assert result.readings[0].text == "[withheld] gave card [withheld] on 2026-08-09 for 50.00 after a dispute"
    stored = b"".join(path.read_bytes() for path in tmp_path.iterdir()) + result.model_dump_json().encode()
    assert b"after a dispute" in stored and b"Vexley gave" not in stored and b"5555 4444" not in stored


@pytest.mark.parametrize(
    "kept", ["Total 12000", "Quantity: 40", "PO 4471902", "Invoice INV-2026-000123", "4 Oak Doors 480"]
)
def test_figures_among_contact_details_are_on_the_page(kept):
    assert page_sent(f"## Contact\nPhone: 555-010-0177\n{kept}\nE-mail: a@example.org").splitlines()[1:] == [
        "[withheld]",
        kept,
        "[withheld]",
    ]


def test_what_stands_beside_a_contact_detail_is_on_the_page():
    sent = page_sent("Total 1\n## Contact\nName: Ines Vexley     Total due: 88.20\nPhone: 555-010-0177. Due 2026-05-01")
    assert sent == "Total 1\n## Contact\n[withheld]     Total due: 88.20\n[withheld]. Due 2026-05-01"


def test_a_block_may_start_on_the_line_of_its_heading():
    sent = page_sent("For more details contact: Ines Vexley\n12 Quay Street\n(555) 010-0177\nBACKGROUND\nFees rise.")
    assert sent == "[withheld]\n[withheld]\n[withheld]\nBACKGROUND\nFees rise."
