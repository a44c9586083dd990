"""NEM12 and long CSV."""

import zipfile
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

import kitcore
from tests.support.tables import Listener, as_csv, read_all, save

HEADER = "100,NEM12,202603040600,SENDER,RECEIVER"
VIENNA = {"timezone": "Europe/Vienna"}


def channel(suffix="E1", minutes=30):
    return f"200,TEST000001,E1B1,1,{suffix},N1,SERIAL,kWh,{minutes},"


def day(date="20260302", quality="A,,", count=48, updated="20260303010000", value="0.5"):
    return ",".join(["300", date, *[value] * count, quality, updated, ""])


def nem12(*records):
    return "\r\n".join([HEADER, channel(), *records, "900"])


def counts(results):
    return {r.id[11:]: (r.answer.missing_intervals, r.answer.unrecoverable) for r in results if r.answer}


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    ("records", "expected"),
    [
        ([day(value="0")], (0, 0)),
        ([day(quality="V,,"), "400,1,47,A,,", "400,48,48,A,89,"], (0, 0)),
        ([day(quality="N,,")], (48, 0)),
        ([day(quality="E52,77,Forecast")], (48, 0)),
        ([day(quality="F14,76,")], (48, 48)),
        ([day(quality="S14,76,")], (48, 0)),
        ([day(quality="S14,51,")], (48, 48)),
        ([day(quality="V,,"), "400,1,10,F52,1,", "400,11,40,A,,", "400,41,48,S15,76,", "500,N,,2026,1"], (18, 10)),
        ([day(quality="V,,", count=0)], (48, 0)),
        ([day(value="")], (48, 0)),
        ([day() + "," * 20], (0, 0)),
        ([day(quality="V,,").replace("0.5,", "0.5,\r\n", 2), "400,1,40,A,,", "400,41,48,E52,,"], (8, 0)),
    ],
)
async def test_quality_flags(records, expected):
    (result,) = await read_all(nem12(*records))
    assert (result.status, result.id) == ("ok", "TEST000001/E1/2026-03-02"), result.error
    assert counts([result]) == {"E1/2026-03-02": expected}


async def test_a_description_is_read_as_prose_and_the_codes_are_editable():
    reading = {"question": "quarantine", "text": "burnt, then scrapped", "subject": None, "label": "UNRECOVERABLE"}
    text = nem12(day(quality="V,,"), "400,1,5,S14,0,burnt, then scrapped", "400,6,48,S14,76,")
    assert counts(await read_all(text, Listener([reading]))) == {"E1/2026-03-02": (48, 5)}
    assert counts(await read_all(text, rulebook={"gone_for_good": [76]})) == {"E1/2026-03-02": (48, 43)}


async def test_the_snapshot_is_as_of_or_else_the_header_time():
    text = nem12(day(quality="N,,"))
    (result,) = await read_all(text)
    assert (result.run_at.isoformat(), result.answer.status) == ("2026-03-04T06:00:00+10:00", "BASELINE")
    assert (await read_all(text, as_of="2026-03-07 23:59"))[0].answer.status == "BASELINE"
    assert (await read_all(text, as_of="2026-03-08"))[0].answer.status == "SETTLED"


async def test_absent_days_and_a_changed_interval_length_in_a_zip(tmp_path):
    text = nem12(day("20260228"), channel(minutes=5), day("20260302", count=288), channel("B1"), day("20260302"))
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("NEM12#1#SENDER#RECEIVER", text)
    assert counts(await read_all(tmp_path / "a.zip")) == {
        "E1/2026-02-28": (0, 0),
        "E1/2026-03-01": (48, 0),
        "E1/2026-03-02": (0, 0),
        "B1/2026-03-02": (0, 0),
    }


async def test_the_later_update_wins_in_a_file_with_no_header():
    copies = [channel(), day(updated="20260304010000"), "900", "", channel(), day(quality="N,,"), "900"]
    (result,) = await read_all("\n" + "\n".join(copies))
    assert result.answer.status == "COMPLETE" and codes(result) == ["duplicate_day", "no_snapshot_time"]


@pytest.mark.parametrize(
    ("records", "cause"),
    [
        ([day(count=96)], "has 96 values"),
        ([day(quality="V,,"), "400,1,47,A,,"], "covers interval 48"),
        ([day(quality="V,,"), "400,1,30,A,,", "400,30,47,N,,"], "overlap"),
        ([day(quality="V,,"), "400,1,49,A,,"], "cannot read"),
        ([day(value="x")], "not a number"),
        ([day("20260231", quality="V,,"), "400,1,48,N,,"], "not a date"),
    ],
)
async def test_a_bad_day_fails_alone(records, cause):
    results = await read_all(nem12(day("20260301"), *records))
    assert counts(results) == {"E1/2026-03-01": (0, 0)}
    assert results[1].source.endswith("#row 4") and cause in results[1].error


async def test_days_under_a_damaged_200_record_are_not_given_to_the_channel_above():
    results = await read_all(nem12(day("20260301"), "2O0,TEST000002,E1,1,E1,N1,S,kWh,30,", day()))
    assert counts(results) == {"E1/2026-03-01": (0, 0)} and len(results) == 3


def stamps(date, minutes=15, days=1):
    zone = ZoneInfo("Europe/Vienna")
    start = datetime.fromisoformat(date).replace(tzinfo=zone)
    first, last = start.astimezone(UTC), (start + timedelta(days)).astimezone(UTC)
    step = timedelta(minutes=minutes)
    return [(first + step * n).astimezone(zone) for n in range((last - first) // step + 1)]


FORMS = {
    "local": lambda times: (["From", "kWh"], [f"{t:%d.%m.%Y %H:%M}" for t in times[:-1]], VIENNA),
    "ends": lambda times: (["Interval end", "kWh"], [f"{t:%Y-%m-%d %H:%M}" for t in times[1:]], VIENNA),
    "unnamed ends": lambda times: (["Timestamp", "kWh"], [t.isoformat() for t in times[1:]], {}),
    "offsets": lambda times: (["Timestamp", "kWh"], [t.isoformat() for t in times[:-1]], {}),
    "utc": lambda times: (["Timestamp", "kWh"], [t.astimezone(UTC).isoformat() for t in times[:-1]], VIENNA),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("date", "count"), [("2026-03-29", 92), ("2026-06-14", 96), ("2026-10-25", 100)])
async def test_days_on_which_the_clocks_change(tmp_path, form, date, count):
    head, times, rulebook = FORMS[form](stamps(date))
    for absent, status in ((0, "COMPLETE"), (3, "BASELINE")):
        rows = [[time, "0,040"] for time in times[:40] + times[40 + absent :]]
        (result,) = await read_all(save(tmp_path / "m.csv", as_csv([head, *rows], delimiter=";")), rulebook=rulebook)
        assert (result.status, result.id) == ("ok", f"{tmp_path.name}/m.csv/1/{date}"), result.error
        assert (result.record.expected, result.answer.missing_intervals, result.answer.status) == (
            count,
            absent,
            status,
        )


@pytest.mark.parametrize("date", ["2026-03-29", "2026-10-25"])
async def test_a_clock_change_with_no_zone_is_refused_and_a_column_can_give_it(date):
    head, times, _ = FORMS["local"](stamps(date))
    (result,) = await read_all(as_csv([head, *([time, "1"] for time in times)]))
    assert "set timezone" in result.error
    (result,) = await read_all(as_csv([[*head, "Time zone"], *([time, "1", "Europe/Vienna"] for time in times)]))
    assert result.answer.status == "COMPLETE"


@pytest.mark.parametrize(
    ("head", "spelled"),
    [(["Start"], "{:%F %R}"), (["Date", "Time"], "{0:%F},{0:%R}"), (["Date", "Period"], "{:%F},{}")],
)
async def test_many_meters_and_days_with_one_day_absent(head, spelled):
    rows = [
        [meter, *spelled.format(time, time.hour + 1).split(","), "0", "M" if (meter, time.hour) == ("M2", 7) else "A"]
        for time in stamps("2026-06-01", 60, days=3)[:-1]
        for meter in ("M1", "M2")
        if (meter, time.day) != ("M1", 2)
    ]
    results = await read_all(as_csv([["Meter", *head, "Value", "Quality"], *rows]), as_of="2026-06-04")
    assert {r.id: r.answer.missing_intervals for r in results} == {
        **{f"M1/1/2026-06-0{n}": 24 * (n == 2) for n in (1, 2, 3)},
        **{f"M2/1/2026-06-0{n}": 1 for n in (1, 2, 3)},
    }


@pytest.mark.parametrize("names", [["{}"], ["Interval {}"], ["V{}", "Q{}"], ["value_{}", "flag_{}"]])
async def test_a_day_in_one_row_of_numbered_columns(names):
    head = [name.format(n) for n in range(1, 49) for name in names]
    cells = [cell for n in range(48) for cell in (["", "M"] if n < 2 else ["0", "A"])[: len(names)]]
    (result,) = await read_all(as_csv([["NMI", "Date", *head], ["M1", "2026-06-01", *cells]]))
    assert (result.record.expected, result.answer.missing_intervals) == (48, 2), result.error


async def test_a_day_that_has_an_unreadable_value_gives_review():
    rows = [["M1", f"2026-06-01 {hour:02}:00", "#DIV/0!" if hour == 9 else "1"] for hour in range(24)]
    (result,) = await read_all(as_csv([["Meter", "Start", "kWh"], *rows]))
    assert (result.status, result.answer.missing_intervals) == ("review", 1) and "#DIV/0!" in result.review[0].reason


async def test_flags_under_an_unknown_name():
    rows = [["M1", f"2026-06-01 {hour:02}:00", "0", "M" if hour < 3 else "A"] for hour in range(24)]
    text = as_csv([["Meter", "Start", "kWh", "Validity"], *rows])
    (result,) = await read_all(text)
    assert (result.status, result.answer.missing_intervals) == ("ok", 3)


async def test_channels_told_apart_only_by_an_unknown_column():
    rows = [["M1", f"2026-06-01 {h:02}:00", "1", way] for way, hours in (("in", 24), ("out", 20)) for h in range(hours)]
    text = as_csv([["Meter", "Start", "kWh", "Direction"], *rows])
    results = await read_all(text)
    assert [(result.status, result.answer.missing_intervals) for result in results] == [("ok", 0), ("ok", 4)]


async def test_a_day_of_numbered_periods_that_stops_early_is_not_taken_as_complete():
    rows = [["M1", f"2026-06-0{day}", n + 1, "1"] for day, count in enumerate((48, 24, 40), 1) for n in range(count)]
    results = sorted(await read_all(as_csv([["Meter", "Date", "Period", "kWh"], *rows])), key=lambda result: result.id)
    assert [result.status for result in results] == ["ok", "review", "ok"]
    assert results[2].answer.missing_intervals == 8


@pytest.mark.parametrize(
    ("cells", "status"),
    [
        *(([value, ""], "review") for value in ("-9999", "-999.9", "99999", "-9,999.00", "65535", "-32768")),
        *(([value, ""], "ok") for value in ("-9.5", "999", "0.9999", "19999")),
        (["-9999", "M"], "ok"),
    ],
)
async def test_a_value_that_often_stands_for_no_reading_gives_review_unless_it_is_flagged(cells, status):
    rows = [["M1", f"2026-06-01 {hour:02}:00", *(cells if hour == 9 else ["1", ""])] for hour in range(24)]
    (result,) = await read_all(as_csv([["Meter", "Start", "kWh", "Flag"], *rows]))
    assert (result.status, "placeholder_value" in codes(result)) == (status, status == "review")


@pytest.mark.parametrize(
    ("head", "channels"),
    [
        (["Import kWh", "Export kWh"], ["import", "export"]),
        (["kWh delivered", "kWh received"], ["delivered", "received"]),
        (["Consumption (kWh)", "Solar Feed-in (kWh)"], ["1", "feed in"]),
    ],
)
async def test_a_column_for_each_direction_is_a_channel_of_its_own(head, channels):
    rows = [["M1", f"2026-06-01 {hour:02}:00", "1" * (hour > 0), "0" * (hour > 2)] for hour in range(24)]
    results = await read_all(text := as_csv([["Meter", "Start", *head], *rows]))
    assert {r.record.channel: (r.status, r.answer.missing_intervals) for r in results} == {
        channels[0]: ("ok", 1),
        channels[1]: ("ok", 3),
    }
    (result,) = await read_all(text, rulebook={"columns": {"interval_value": head[1]}})
    assert result.answer.missing_intervals == 3


async def test_a_comma_in_a_days_description_hides_neither_the_rest_nor_the_update_time():
    reader = Listener()
    await read_all(nem12(stale := day(quality="S14,0,comms down, data lost")), model=reader)
    assert reader.heard == ["comms down, data lost"]
    (result,) = await read_all(nem12(day(updated="20260303090000"), stale))
    assert (result.status, result.answer.missing_intervals) == ("ok", 0)


@pytest.mark.parametrize(
    ("records", "code"),
    [([day(), day(quality="N,,", updated="")], "unclear_copy"), ([day(quality="S14,0,")], "no_reason")],
)
async def test_what_nem12_leaves_open_gives_review(records, code):
    assert (await read_all(nem12(*records)))[0].review[0].code == code


async def test_deliveries_in_one_zip_are_runs_as_if_they_were_unzipped(tmp_path):
    with zipfile.ZipFile(path := tmp_path / "all.zip", "w") as archive:
        for hour in ("14", "06"):
            archive.writestr(f"{hour}.csv", nem12(day(quality="N,,")).replace("202603040600", f"20260304{hour}00"))
    answers = [result.answer for result in await read_all(path)]
    assert [(answer.status, answer.raise_chase) for answer in answers] == [("BASELINE", False), ("STALLED", True)]


async def test_a_sheet_for_each_meter_is_not_taken_for_one_complete_meter(tmp_path):
    rows = [["Timestamp", "kWh"], *([f"2026-06-01 {hour:02}:00", "1"] for hour in range(24))]
    results = await read_all(save(tmp_path / "meters.xlsx", {"M1": rows, "M2": rows[:-4]}))
    assert {result.record.service_point: result.answer.missing_intervals for result in results} == {"M1": 0, "M2": 4}


async def test_rows_of_one_interval_that_disagree_give_review():
    rows = [["M1", f"2026-06-01 {hour:02}:00", "1", "A"] for hour in range(24)]
    (result,) = await read_all(as_csv([["Meter", "Start", "kWh", "Flag"], *rows, [*rows[5][:3], "M"]]))
    assert (result.answer.missing_intervals, result.review[0].code) == (1, "mixed_channels")


async def test_a_nem12_channel_that_stops_gives_one_review():
    results = await read_all(nem12(*(day(f"2026030{n}") for n in (1, 2, 3)), channel("B1"), day("20260301")))
    assert [(r.id[11:], r.review[0].code) for r in results if r.review] == [("B1/2026-03-01", "silent_channel")]


@pytest.mark.parametrize("order", [1, -1])
async def test_of_two_files_for_one_run_the_later_header_wins(tmp_path, order):
    files = [nem12(day(quality="N,,")), nem12(day()).replace("202603040600", "202603040900")]
    paths = [save(tmp_path / f"{n}.csv", text) for n, text in enumerate(files[::order])]
    async with kitcore.read_many(paths, model="none", as_of="2026-03-04 12:00") as results:
        assert {(result.status, result.answer.status) async for result in results} == {("ok", "COMPLETE")}


def daily(number, *suffixes):
    records = [record for suffix in suffixes for record in (channel(suffix), day(f"2026030{number}"))]
    return "\n".join([HEADER.replace("20260304", f"2026030{number + 1}"), *records, "900"])


async def test_a_channel_that_stops_between_runs_gives_one_review_and_its_absent_days_when_it_is_back(tmp_path):
    found = []
    for text in (daily(1, "E1", "B1"), daily(2, "E1"), daily(3, "E1"), daily(4, "E1", "B1")):
        results = await read_all(text, state=tmp_path / "desk.db")
        found.append([(r.id[11:], r.status, r.answer.missing_intervals) for r in results if r.answer.missing_intervals])
    assert found == [[], [("B1/2026-03-02", "review", 48)], [], [("B1/2026-03-03", "ok", 48)]]


async def test_a_day_that_is_absent_between_daily_files_is_reported(tmp_path):
    folder = tmp_path / "inbox"
    folder.mkdir()
    for number, suffixes in enumerate((["E1", "B1"], ["E1"], ["E1", "B1"]), 1):
        save(folder / f"{number}.csv", daily(number, *suffixes))
    (absent,) = [r for r in await read_all(folder, state=tmp_path / "desk.db") if r.answer.missing_intervals]
    assert (absent.id[11:], absent.status, codes(absent)) == ("B1/2026-03-02", "ok", ["absent"])


async def test_a_meter_in_a_file_of_its_own_has_not_stopped_when_another_file_comes_first(tmp_path):
    for text in (daily(1, "E1"), daily(1, "B1").replace("0600", "1400", 1), daily(2, "E1")):
        (result,) = await read_all(text, state=tmp_path / "desk.db")
        assert result.status == "ok"


@pytest.mark.parametrize("dated_as_next", [True, False])
async def test_the_interval_that_ends_at_midnight_under_either_date(dated_as_next):
    rows = [
        ["M1", f"2026-06-0{n + (hour == 24 and dated_as_next)}", f"{hour % 24:02}:00", "1"]
        for n in (1, 2)
        for hour in range(1, 25)
    ]
    results = await read_all(as_csv([["Meter", "Date", "End time", "kWh"], *rows]))
    assert [(result.id[-2:], result.answer.missing_intervals) for result in results] == [("01", 0), ("02", 0)]


async def test_a_column_that_marks_zeros_as_missing_or_flags_a_whole_day():
    rows = [["M1", f"2026-06-01 {hour:02}:00", "0", "Y" if hour < 3 else "N"] for hour in range(24)]
    assert (await read_all(as_csv([["Meter", "Start", "kWh", "Missing"], *rows])))[0].answer.missing_intervals == 3
    wide = [["Meter", "Date", *(f"V{n}" for n in range(1, 49)), "Quality"], ["M1", "2026-06-01", *"0" * 48, "M"]]
    assert (await read_all(as_csv(wide)))[0].answer.missing_intervals == 48
    wide[1][-3:] = ["", "0 M", "A"]
    assert (await read_all(as_csv(wide)))[0].answer.missing_intervals == 2


async def test_a_direction_with_no_readings_in_its_column_is_no_channel():
    rows = [["M1", "E1", f"2026-06-01 {hour:02}:00", "1", "", "2026-06-02 04:00"] for hour in range(24)]
    (result,) = await read_all(as_csv([["Meter", "Channel", "Start", "Import kWh", "Export kWh", "Received"], *rows]))
    assert (result.id, result.answer.status) == ("M1/E1/2026-06-01", "COMPLETE")


@pytest.mark.parametrize("value", ["1.5E-03", "1,5e-3", "-2E+00", "3E12", "1.20E01"])
async def test_a_value_with_an_exponent_is_a_reading(tmp_path, value):
    cells = ["" if hour == 9 else value for hour in range(24)]
    long = [["Meter", "Start", "Amount"], *(["M1", f"2026-06-01 {n:02}:00", cell] for n, cell in enumerate(cells))]
    wide = [["Meter", "Date", *(f"{hour:02}:00" for hour in range(24))], ["M1", "2026-06-01", *cells]]
    market = [HEADER.split(","), channel(minutes=60).split(","), ["300", "20260302", *cells, "A"], ["900"]]
    for rows in (long, wide, market):
        (result,) = await read_all(save(tmp_path / "m.csv", as_csv(rows, delimiter=";")), usecase="interval_gap")
        assert (result.status, result.answer.missing_intervals) == ("ok", 1)


@pytest.mark.parametrize("value", ["-9999", "-9.999E+03"])
async def test_a_placeholder_is_doubted_until_it_is_translated(value):
    text = as_csv(
        [["Meter", "Start", "kWh"], *(["M1", f"2026-06-01 {n:02}:00", value if n == 9 else n] for n in range(24))]
    )
    (result,) = await read_all(text)
    assert [doubt.code for doubt in result.review] == ["placeholder_value"] and value in result.review[0].reason
    (result,) = await read_all(text, rulebook={"translate": {"kWh": {value: "M"}}})
    assert (result.status, result.answer.missing_intervals) == ("ok", 1)


async def test_an_unknown_flag_in_a_table_with_no_values_is_a_doubt():
    rows = [["M1", f"2026-06-01 {hour:02}:00", "R" if hour < 3 else "A"] for hour in range(24)]
    (result,) = await read_all(as_csv([["Meter", "Start", "Quality"], *rows]))
    assert (result.answer.missing_intervals, [doubt.code for doubt in result.review]) == (3, ["unknown_flag"])
