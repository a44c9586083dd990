import asyncio
import re
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kitcore
from tests.support.desk import codes, meter, read, read_all

REASONS = {"burnt out": "UNRECOVERABLE", "odd": None}


def verdict(result):
    answer = result.answer
    return answer.status, answer.missing_intervals, answer.unrecoverable, answer.raise_chase


@pytest.mark.parametrize("value", ["0.000", "1.250"])
@pytest.mark.parametrize(("flags", "missing"), [("AE", 0), ("MAQE", 2), ("A-", 1), ("--M", 3)])
async def test_the_flag_decides_and_never_the_value(flags, missing, value):
    answer = (await read(meter(1, flags, "01:00 Q queued", value=value))).answer
    assert (answer.missing_intervals, answer.completeness_pct) == (missing, round(100 - missing / 0.48, 2))


async def test_an_absent_row_is_missing():
    assert (await read(re.sub(r"(?m)^13 .*\n", "", meter()))).answer.missing_intervals == 2


async def test_an_empty_table_cell_keeps_its_place():
    text = re.sub(r"(?m)^00 .*", "| 00 |  | 0.1 Q |", meter(1, "", "00:30 Q burnt out"))
    result = await read(text, REASONS)
    assert (result.status, verdict(result)) == ("ok", ("BASELINE", 2, 1, False))


@pytest.mark.parametrize("lacking", ["expected", "close"])
async def test_missing_context_counts_nothing(lacking):
    results = await read_all([meter(run, "MQ", "00:30 Q odd", **{lacking: "not on file"}) for run in (1, 2)], REASONS)
    for result in results:
        assert (result.status, verdict(result)) == ("ok", ("CONTEXT_INCOMPLETE", 0, 0, False))
        assert (result.answer.completeness_pct, result.readings) == (None, [])


@pytest.mark.parametrize(
    ("flags", "close", "expected"),
    [
        ("MQ", "2026-02-11 06:00", ("SETTLED", 2, 2, False)),
        ("", "2026-02-11 06:00", ("SETTLED", 0, 0, False)),
        ("MQ", "2026-02-11 06:01", ("BASELINE", 2, 0, False)),
        ("", "2026-02-11 06:01", ("COMPLETE", 0, 0, False)),
    ],
)
async def test_the_close(flags, close, expected):
    assert verdict(await read(meter(1, flags, "00:30 Q queued", close=close))) == expected


@pytest.mark.parametrize(
    ("reasons", "gone"),
    [
        (["00:30-01:30 Q the fitter found that it had burnt out", "02:00 Q the reads wait in the head-end queue"], 2),
        (["00:30 to 02:00 Q burnt out"], 3),
        (["00:30-02:00 Q burnt out", "01:30-02:00 Q burnt out again"], 3),
        (["00:00-02:00 Q queued"], 0),
    ],
)
async def test_only_quarantined_intervals_within_both_ends_are_gone(reasons, gone):
    result = await read(meter(1, "MQMQQ", *reasons), REASONS)
    assert (result.status, result.answer.unrecoverable) == ("ok", gone)


@pytest.mark.parametrize(
    ("reasons", "code"),
    [
        (["00:00 Q burnt out", "00:30 Q siehe oben"], "reason_refers"),
        (["00:00 Q voir ci-dessous", "00:30 Q the fitter found that the meter had burnt out"], "reason_refers"),
        (["00:00 Q burnt out", "00:30 Q this has just the cause that is given for 00:00"], "reason_refers"),
        (["00:00-00:30 Q The reads are queued.", "", "Der Zähler ist später verbrannt."], "reason_continues"),
        (["00:00 Q queued", "00:30 Q ditto"], None),
    ],
)
async def test_a_reason_that_may_not_stand_alone_gives_review_if_that_matters(reasons, code):
    result = await read(meter(1, "QQ", *reasons), REASONS)
    assert [(doubt.field, doubt.code) for doubt in result.review] == ([("unrecoverable", code)] if code else [])


async def test_one_chase_at_the_first_stall_in_run_order():
    results = await read_all([meter(run, "M" * gaps) for run, gaps in enumerate([5, 3, 4, 4, 1, 0], 1)][::-1])
    assert [r.answer.status for r in results] == ["BASELINE", "HEALING", "STALLED", "STALLED", "HEALING", "COMPLETE"]
    assert [r.answer.raise_chase for r in results] == [False, False, True, False, False, False]


async def test_the_rulebook_can_chase_on_first_sight():
    results = await read_all([meter(1, "M"), meter(2, "M")], rulebook={"chase_on_first_sight": True})
    assert [result.answer.raise_chase for result in results] == [True, False]


@pytest.mark.parametrize(("lag", "lands"), [(6, True), (6.5, False)])
async def test_a_re_poll_that_cannot_land_becomes_a_substitution(lag, lands):
    result = await read(meter(1, "M", close="2026-02-11 12:00", lag=lag))
    assert (result.answer.can_land, "substitution" in result.action) == (lands, not lands)


@pytest.mark.parametrize(
    ("texts", "code", "status"),
    [
        ([meter(1, "Q", "00:00 Q burnt out"), meter(2, "Q", "00:00 Q queued")], "unrecoverable_fell", "ok"),
        ([meter(expected=96)], "expected_contradicts_length", "review"),
        ([meter(1, "Q")], "no_reason", "review"),
        ([meter(3, "M")], "missed_run", "review"),
        ([meter(3)], "missed_run", "ok"),
    ],
)
async def test_warnings(texts, code, status):
    *_, result = await read_all(texts, REASONS)
    assert (codes(result), result.status) == ({code}, status)


async def test_an_unsure_reason_puts_only_its_field_in_doubt():
    result = await read(meter(1, "Q", "00:00 Q odd"), REASONS)
    assert [doubt.field for doubt in result.review] == ["unrecoverable"]


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(st.lists(st.text("AAEMQ", max_size=6), min_size=1, max_size=6), st.randoms())
def test_any_history_in_any_order_chases_at_most_once(days, random):
    texts = [meter(run, day, "00:00-01:00 Q burnt out", "01:30-02:30 Q queued") for run, day in enumerate(days, 1)]
    random.shuffle(texts)
    earlier, chased = None, False
    for day, result in zip(days, asyncio.run(read_all(texts, REASONS)), strict=True):
        gaps = len(re.findall("[MQ]", day))
        status = (
            "COMPLETE" if not gaps else "BASELINE" if earlier is None else "HEALING" if gaps < earlier else "STALLED"
        )
        assert verdict(result) == (status, gaps, day[:3].count("Q"), status == "STALLED" and not chased)
        earlier, chased = gaps, chased or status == "STALLED"


@pytest.mark.parametrize(("days", "clock", "status"), [(0, "", "review"), (0, " 00:00", "ok"), (1, "", "ok")])
async def test_a_close_with_no_time_may_still_be_ahead_on_its_own_day(days, clock, status):
    day = (await read(meter())).run_at.date() - timedelta(days)
    result = await read(meter(1, "M", close=f"{day}{clock}"))
    assert (result.status, result.answer.status) == (status, "SETTLED")


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n05 ", "\n05: "),
        ("0.410", ".410"),
        ("0.410 M", "NULL M"),
        ("0.410 M", "N/A M"),
        ("\n12 ", "\n\nInterval Register (continued)\n-----\n12 "),
        ("\n\nCustomer Contact\n----------------", "\nCustomer Contact"),
    ],
)
async def test_a_register_typed_otherwise_gives_the_same_count(old, new):
    assert old in (text := meter(1, "AMM"))
    assert (await read(text.replace(old, new))).answer.missing_intervals == 2


async def test_a_row_of_the_register_that_cannot_be_read_is_not_counted_as_missing():
    assert "cannot read" in (await read(meter().replace("\n05 ", "\n0500h "))).error


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (" (run 2)", "\nPrevious scheduled run : 2026-02-11 06:00", "missed_run"),
        ("(run 2)", "(2nd scheduled run)", "missed_run"),
        ("2026-02-13 12:00", "2026-02-11 09:00 (extended to 2026-02-14)", "unclear_close"),
    ],
)
async def test_an_earlier_run_or_a_second_close_in_other_words_gives_review(old, new, code):
    assert code in {doubt.code for doubt in (await read(meter(2, "M").replace(old, new))).review}


async def test_a_reason_runs_over_a_blank_line_but_not_into_operational_notes():
    result = await read(
        meter(1, "Q", "00:00 Q the fitter says that\n\nthe meter burnt\nOperational notes: gate code 7")
    )
    assert [reading.text for reading in result.readings] == ["the fitter says that the meter burnt"]


async def test_the_picture_lists_what_is_missing_with_its_times_and_reasons():
    result = await read(meter(1, "AMMQQ", "01:30-02:00 Q seal <cut>"))
    drawn = kitcore.load_usecase("interval_gap").picture([result])
    assert re.findall("<li>(.*)</li>", drawn) == [
        "<b>00:30\u201301:30</b>, 2 not received",
        "<b>01:30\u201302:30</b>, 2 quarantined<br>seal &lt;cut&gt;",
    ]
