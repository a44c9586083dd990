"""What the corpora hold: sizes, planted cases, and gold that agrees with the page."""

import json
import re
from collections import Counter
from datetime import timedelta
from functools import cache
from itertools import pairwise

import pytest

import corpora
from corpora.interval_gap import meter_days

PLANTED = {
    "option_clock": """trigger_occurred trigger_pending grant_disputed grant_disputed_under_trigger not_paid
        payment_without_reference payment_without_date served_on_other not_served month_end_clamp months_in_one_step
        differing_lengths boundary_expiry_day boundary_45_days no_register_status register_status_wrong suspension
        late_act perfected_after_unperfected review""",
    "ptp_watch": """quiet memory reset kept part_paid broken_thrice renegotiated broken_again dispute_cap cash_hold
        cash_between_runs large not_yet_due at_risk agreed_only_in_note dispute_only_in_note terms_only_asked
        returned_payment two_notes notes_out_of_order review""",
    "credit_refund": """late_note superseded two_facts two_credits names_closed_credit adjustment_open
        adjustment_reopened adjustment_closed_just_before adjustment_closed_at_run adjustment_closed_just_after
        admits_nothing notes_out_of_order above_threshold charges_exceed_credits stray_stop review wording:declined
        wording:correction wording:lead_in wording:earlier_run""",
    "interval_gap": """zero_reads 15_minute 30_minute expected_not_on_file close_not_on_file closed at_close chase
        already_chased cannot_land q_without_reason absent_cells e_flags unrecoverable_reason wording:misleading""",
}
FORMS = {
    "option_clock": [r"(^\d{4}-\d\d-\d\d \(.+\)\n){2}", r"^not occurred$", r"^Suspension\n-+\n\S{10} to \S{10}, \w"],
    "ptp_watch": [r"  PAYMENT  [\d,.]+ USD credited$", r"  RENEGOTIATED  new terms recorded$", ": set$", ": not set$"],
    "interval_gap": ["^Intervals expected : not on file$", "^Settlement close : not on file$"],
}


@cache
def corpus(usecase):
    files = corpora.build(usecase)
    rows = map(json.loads, files["gold.jsonl"].splitlines())
    return [row | {"page": files[row["file"]]} for row in rows]


def tagged(usecase, tag):
    return [row for row in corpus(usecase) if tag in row["tags"]]


@pytest.mark.parametrize(
    ("usecase", "subjects", "runs"),
    [("option_clock", 50, 1), ("ptp_watch", 50, 3), ("credit_refund", 64, 1), ("interval_gap", 24, 5)],
)
def test_sizes(usecase, subjects, runs):
    assert list(Counter(row["id"] for row in corpus(usecase)).values()) == [runs] * subjects


@pytest.mark.parametrize("usecase", PLANTED)
def test_each_planted_case_is_in_at_least_two_documents(usecase):
    assert [tag for tag in PLANTED[usecase].split() if len(tagged(usecase, tag)) < 2] == []


@pytest.mark.parametrize(("usecase", "form"), [(usecase, form) for usecase in FORMS for form in FORMS[usecase]])
def test_each_rarer_form_appears(usecase, form):
    assert any(re.search(form, row["page"], re.MULTILINE) for row in corpus(usecase))


@pytest.mark.parametrize(
    ("usecase", "field", "values"),
    [
        ("option_clock", "status", 4),
        ("option_clock", "escalate_now", 3),
        ("ptp_watch", "band", 5),
        ("ptp_watch", "escalation", 5),
        ("ptp_watch", "top_driver", 7),
        ("interval_gap", "status", 6),
    ],
)
def test_every_answer_value_occurs(usecase, field, values):
    assert len({row["answer"][field] for row in corpus(usecase)}) == values


@pytest.mark.parametrize(("usecase", "heading"), [("ptp_watch", "Account"), ("interval_gap", "Customer")])
def test_every_snapshot_has_a_synthetic_contact(usecase, heading):
    for row in corpus(usecase):
        assert re.search(rf"^{heading} Contact\n-+\nName.*\n.*@example\.com\n.* 555 01", row["page"], re.MULTILINE)


def test_about_half_of_the_acts_are_in_a_regular_form():
    regular = re.compile(r"PAY-\d+ paid [\d-]{10}|served on [A-Z][\w ]+ [\d-]{10}|none recorded")
    texts = [reading["text"] for row in corpus("option_clock") for reading in row["readings"]]
    assert 0.4 < sum(bool(regular.fullmatch(text)) for text in texts) / len(texts) < 0.6


def test_the_status_turns_at_zero_and_45_days():
    statuses = {row["answer"]["days_left"]: row["answer"]["status"] for row in corpus("option_clock")}
    assert [statuses[days] for days in (0, 1, 45, 46)] == ["lapsed", "lapsing", "lapsing", "live"]


def test_months_are_added_in_one_step():
    expiries = {row["answer"]["clock_start"]: row["answer"]["expiry_date"] for row in corpus("option_clock")}
    assert expiries["2025-03-31"] == "2026-09-30"
    assert expiries["2024-08-31"] == "2026-08-31"
    assert expiries["2024-02-29"] == "2026-08-29"


def test_a_new_generation_follows_each_renegotiation():
    rows = corpus("ptp_watch")
    for row, following in pairwise(rows):
        if row["answer"]["band"] == "RENEGOTIATED" and row["id"] == following["id"]:
            assert "new_generation" in following["tags"]


def test_some_runs_have_no_collector_note():
    assert 0.13 < len(tagged("ptp_watch", "no_notes")) / 150 < 0.17


def test_refund_proportions():
    rows = corpus("credit_refund")
    lines = [line for row in rows for line in row["answer"]["lines"].values()]
    cells = [cell["value"] for line in lines for cell in line.values()]
    notes = [row["page"].count("\nnote: ") for row in rows]
    strays = [reading["label"] for row in rows for reading in row["readings"] if reading["question"] == "stray"]
    assert len(lines) == 257
    assert 0.29 < cells.count("unstated") / len(cells) < 0.38
    assert 8 <= min(notes) <= max(notes) <= 20
    assert 11 < sum(notes) / len(notes) < 13
    assert 0.3 < len(strays) / sum(notes) < 0.38
    assert strays.count("stops_or_redirects") == 4


def test_each_refund_source_is_a_counted_note_that_states_the_value():
    for row in corpus("credit_refund"):
        notes = {n: rest for n, *rest in re.findall(r"### (\w+)\nrecorded: (.+)\n.+\nnote: (.+)", row["page"])}
        run = re.search("Refund run staged: (.+)", row["page"])[1]
        labels = {(r["question"], r["text"], r["subject"]): r["label"] for r in row["readings"]}
        for credit, line in row["answer"]["lines"].items():
            for question, cell in line.items():
                assert (cell["source"] is None) == (cell["value"] == "unstated")
                if cell["source"]:
                    recorded, text = notes[cell["source"]]
                    held = question == "disposition" and labels["adjustment", text, credit] == "open"
                    assert recorded <= run
                    assert cell["value"] == ("hold" if held else labels[question, text, credit])


def test_missing_intervals_can_be_counted_from_the_grid():
    for row in corpus("interval_gap"):
        if row["answer"]["status"] != "CONTEXT_INCOMPLETE":
            expected = int(re.search(r"Intervals expected : (\d+)", row["page"])[1])
            present = len(re.findall(r"\d\.\d{3} [AE]\b", row["page"]))
            assert row["answer"]["missing_intervals"] == expected - present


def test_a_quarantine_reason_keeps_its_text():
    seen = {}
    for row in corpus("interval_gap"):
        for span, text in re.findall(r"^(\d\d:[\d:-]+) Q (.+)", row["page"], re.MULTILINE):
            assert seen.setdefault((row["id"], span), text) == text
    assert seen


def test_a_repoll_recovers_the_stuck_gaps_only_if_it_lands_by_the_close():
    for day in meter_days(corpora.DEFAULT_SEED):
        stuck = sum(len(gap.intervals) for gap in day.gaps if gap.fate == "stuck")
        last_chance = day.close - day.recovery_lag
        assert day.lost_at_close(last_chance) == day.lost_at_close() - stuck
        assert day.lost_at_close(last_chance + timedelta(minutes=1)) == day.lost_at_close()
