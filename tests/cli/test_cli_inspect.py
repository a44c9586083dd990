"""`kitcore inspect`, and what the worklist says of a file's columns."""

import tomllib
from pathlib import Path

import pytest

HEAD = "Arrangement,Run date,Promised amount,Promised by,Credited"
STATUSES = f"{HEAD},Status\n" + "".join(f"P-{n},2026-08-24,5.00,2026-08-20,0,Written off\n" for n in range(3))
LEDGER = "WHO_ID,STUDENT_NAME,DETAIL_CODE,TX_BALANCE\nA1,Sam Sample,TUIT,5.00\nA1,Sam Sample,PLUS,-2497.00\n"


def results(cli, *args):
    return cli("read", "a.csv", "--format", "jsonl", *args).rows


def take_in(*starts):
    """Takes the # off these lines of the saved rulebook."""
    text = Path("r.toml").read_text()
    for start in starts:
        assert f"# {start}" in text
        text = text.replace(f"# {start}", start, 1)
    Path("r.toml").write_text(text)


def test_it_shows_columns_and_withholds_people(cli):
    note = "Vexley rang from 07700 900123"
    Path("a.csv").write_text(
        f"{HEAD},Contact,Notes,Zone\nP-1,2026-08-24,5.00,2026-08-20,0,Ada Vexley,{note},a\x07\u202eb\n"
    )
    run = cli("inspect", "a.csv")
    assert run.code == 0 and "ptp_watch" in run.out and "Withheld: Contact" in run.out and "Call the" in run.out
    assert "promised_amount" in run.out and "Zone" in run.out
    assert not any(secret in run.out for secret in ("Vexley", "900123", "\x07", "\u202e"))


def test_a_saved_guess_reads_with_no_doubt(cli):
    Path("a.csv").write_text("Arrangement,Amount,Gross,Promised by,Credited\nP-1,5.00,30000.00,8/20/2026,0\n")
    assert results(cli, "--as-of", "2026-08-24")[0]["status"] == "review"
    assert "a guess" in cli("inspect", "a.csv", "--as-of", "2026-08-24", "--save", "r.toml").out
    (result,) = results(cli, "--as-of", "2026-08-24", "--rulebook", "r.toml")
    assert (result["status"], result["warnings"]) == ("ok", [])
    assert tomllib.loads(Path("r.toml").read_text())["ptp_watch"]["date_order"] == "mdy"


@pytest.mark.parametrize("line", ['translate.Status."Written off"', '"Status",'])
def test_a_danger_stays_in_review_until_a_person_chooses(cli, line):
    Path("a.csv").write_text(STATUSES)
    cli("inspect", "a.csv", "--save", "r.toml")
    assert {each["status"] for each in results(cli, "--rulebook", "r.toml")} == {"review"}
    take_in(line)
    assert {each["status"] for each in results(cli, "--rulebook", "r.toml")} == {"ok"}


def test_an_unrecognised_file_is_mapped_from_the_draft(cli):
    Path("a.csv").write_text(LEDGER)
    run = cli("inspect", "a.csv")
    assert run.code == 1 and "credit_refund is the likeliest" in run.out and "Missing: credit_amount" in run.out
    cli("inspect", "a.csv", "--save", "r.toml")
    take_in('columns.id = "WHO_ID"', 'columns.credit_ref = "DETAIL_CODE"', 'columns.credit_amount = "TX_BALANCE"')
    flags = ("--as-of", "2026-08-24", "--rulebook")
    assert results(cli, *flags, "r.toml")[0]["review"][0]["code"] == "mixed_signs"
    Path("r.toml").rename("first.toml")
    cli("inspect", "a.csv", *flags, "first.toml", "--save", "r.toml")
    take_in('sign.credit_amount = "negative"')
    (result,) = results(cli, *flags, "r.toml")
    assert (result["status"], result["answer"]["lines"]["PLUS"]["amount"]) == ("ok", "2497.00")


def test_the_draft_offers_what_mends_failing_rows(cli):
    Path("a.csv").write_text(f"{HEAD},Disputed\nP-1,03/08/2026,5.00,01/08/2026,,Ja\n")
    cli("inspect", "a.csv", "--save", "r.toml")
    take_in('date_order = "dmy"', 'translate.Credited."" = "0"', 'translate.Disputed.Ja = "yes"')
    (result,) = results(cli, "--rulebook", "r.toml")
    assert (result["status"], result["answer"]["top_driver"]) == ("ok", "DISPUTE_OPEN")


def test_saving_loses_nothing(cli):
    Path("a.csv").write_text(STATUSES.replace("Status", '"Status ""x""\n= 1"'))
    Path("old.toml").write_text(
        old := 'timezone = "UTC"\n[ptp_watch]\nreminder_days = 5\n[option_clock]\nlapsing_days = 9\n'
    )
    run = cli("inspect", "a.csv", "--save", "old.toml")
    assert run.code == 2 and "exists" in run.err and Path("old.toml").read_text() == old
    cli("inspect", "a.csv", "--rulebook", "old.toml", "--save", "r.toml")
    saved = tomllib.loads(Path("r.toml").read_text())
    assert (saved["timezone"], saved["ptp_watch"]["reminder_days"]) == ("UTC", 5)
    assert saved["option_clock"] == {"lapsing_days": 9}


def test_the_worklist_says_it_once_for_the_file(cli):
    Path("a.csv").write_text(STATUSES)
    out = cli("read", "a.csv").out
    assert (out.count("skip_rows"), out.count("See note 1")) == (1, 3)


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), ("Dear all,\nhello.\n", "no table")])
def test_what_is_no_table_gets_one_line(cli, content, cause):
    if content:
        Path("a.txt").write_text(content)
    run = cli("inspect", "a.txt")
    assert run.code == 2 and cause in run.err


def test_a_file_that_is_like_no_use_case_gets_none(cli):
    Path("a.csv").write_text("ID,Term,DETAIL_CODE,BALANCE,Status,Phone\n1,202530,PELL,-12.00,O,555 0101\n")
    run = cli("inspect", "a.csv", "--save", "r.toml")
    assert run.code == 1 and "DETAIL_CODE" in run.out and "--usecase" in run.out and "likeliest" not in run.out
    assert "555" not in run.out and not Path("r.toml").exists()
