"""Meter tables whose columns are found by what they hold."""

import asyncio
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from kitcore.cli import main
from tests.support.tables import Listener, as_csv, read_all, save

START = datetime(2026, 5, 19)
HALF = timedelta(minutes=30)
GAP = (20, 21, 22)


def halves(days=1, start=START):
    return [start + HALF * n for n in range(48 * days)]


def value(n):
    return f"0,{100 + n * 37 % 800}"


def table(head, row, days=1, gap=GAP):
    """`row` is given each half hour's start and number. The first day lacks those in `gap`."""
    return [head, *(row(time, n) for n, time in enumerate(halves(days)) if n not in gap)]


async def read(*tables, usecase="interval_gap", **options):
    with TemporaryDirectory() as folder:
        return await read_all(save(Path(folder, "m.csv"), as_csv(*tables, delimiter=";")), usecase=usecase, **options)


def found(results):
    assert all(result.answer for result in results), [result.error for result in results]
    return sorted((r.record.channel, r.record.flow_date.day, r.status, r.answer.missing_intervals) for r in results)


def doubts(result):
    return {doubt.code for doubt in result.review}


TIMES = {
    "starts": lambda t: [f"{t:%d.%m.%Y %H:%M}"],
    "ends": lambda t: [f"{t + HALF:%d/%m/%Y %H:%M}"],
    "date and start": lambda t: [f"{t:%m/%d/%y}", f"{t:%I:%M %p}"],
    "date and end": lambda t: [f"{t + HALF:%F}", f"{t + HALF:%R}"],
    "ends under their own date": lambda t: [f"{t:%F}", f"{t + HALF:%R}"],
    "ends up to 24:00": lambda t: [f"{t:%F}", f"{t + HALF:%R}".replace("00:00", "24:00")],
    "both ends": lambda t: [f"{t:%F %R}", f"{t + HALF:%F %R}"],
    "end before start": lambda t: [f"{t + HALF:%F %R}", f"{t:%F %R}"],
    "two dates and two times": lambda t: [f"{t:%F}", f"{t:%T}", f"{t + HALF:%F}", f"{t + HALF:%T}"],
    "a minute early": lambda t: [f"{t:%F}", f"{t:%R}", f"{t + timedelta(minutes=29):%R}"],
    "range": lambda t: [f"{t:%d-%m-%Y %H:%M} tot {t + HALF:%d-%m-%Y %H:%M}"],
    "range like an offset": lambda t: [f"{t:%F %R}-{t + HALF:%R}"],
    "range of times": lambda t: [f"{t:%F}", f"{t:%R} - {t + HALF:%R}"],
    "periods": lambda t: [f"{t:%Y%m%d}", t.hour * 2 + t.minute // 30 + 1],
    "hours and minutes": lambda t: [f"{t:%F}", t.hour, t.minute],
    "UTC and local": lambda t: [f"{t - timedelta(hours=1):%FT%TZ}", f"{t:%FT%T}+01:00"],
    "a month in words": lambda t: [f"martes, {t.day} de mayo de 2026", f"{t:%R} h"],
    "dotted": lambda t: [f"{t.day}.5.2026", f"{t:%H.%M}"],
    "no colon": lambda t: [f"{t:%F}", t.hour * 100 + t.minute],
    "compact": lambda t: [f"{t:%Y%m%d%H%M}"],
    "epoch": lambda t: [int(t.replace(tzinfo=UTC).timestamp())],
    "beside an upload time": lambda t: [f"{t + timedelta(days=1):%F} 04:17:09", f"{t:%F %R}"],
}


@pytest.mark.parametrize("form", TIMES)
async def test_times_under_any_name(form):
    head = [f"Sarake {letter}" for letter in "ABCDE"[: len(TIMES[form](START)) + 1]]
    rows = table(head, lambda time, n: [*TIMES[form](time), value(n)], days=2)
    assert found(await read(rows)) == [("1", 19, "ok", 3), ("1", 20, "ok", 0)]


async def test_newest_first_with_no_header_and_with_units_and_a_total():
    head, *rows = table(["Aika", "Määrä"], lambda time, n: [f"{time:%F %R}", value(n)[2:]])
    for lines in ([head, *rows[::-1]], rows, [["Raportti"], head, ["", "kWh"], *rows, ["Yhteensä", "19,2"]]):
        assert found(await read(lines)) == [("1", 19, "ok", 3)]


async def test_a_meter_is_a_code_in_a_column_or_above_the_table():
    code = "FI6430075000000042"
    in_column = table(["Rivi", "Paikka", "Aika", "Määrä"], lambda t, n: [n, f'="{code}"', f"{t:%F %R}", value(n)])
    above = [["Käyttöpaikka", code], *table(["Aika", "Määrä"], lambda t, n: [f"{t:%F %R}", value(n)])]
    for rows in (in_column, above):
        (result,) = await read(rows)
        assert (result.id, result.status, result.answer.missing_intervals) == (f"{code}/1/2026-05-19", "ok", 3)


async def test_an_obis_code_is_the_channel_even_where_it_is_the_only_one():
    in_column = table(["Suure", "Aika", "Määrä"], lambda t, n: ["1-0:2.29.0", f"{t:%F %R}", value(n)])
    above = [["Suure", "1-0:2.29.0"], *(row[1:] for row in in_column)]
    for rows in (in_column, above):
        assert found(await read(rows)) == [("1-0:2.29.0", 19, "ok", 3)]


async def test_a_row_of_many_timestamps_is_no_day_across():
    stamps = [f"{time:%F %R}" for time in halves()]
    (result,) = await read([[f"Event {letter}" for letter in stamps[0] * 3], stamps], usecase=None)
    assert result.usecase is None


async def test_a_grouped_report_names_its_meter_and_day_once():
    rows = table(["Meter", "Päivä", "Jakso", "kWh"], lambda t, n: ["", "", n + 1, value(n)])
    rows[1][:2] = ["M1", "2026-05-19"]
    assert found(await read(rows)) == [("1", 19, "ok", 3)]


async def test_a_day_across_and_a_column_for_each_day_or_meter():
    cells = ["" if n in GAP else value(n) for n in range(48)]
    across = [["Päivä", *(f"{t:%R}-{t + HALF:%R}" for t in halves()), "Summa"], ["19.5.2026", *cells, "9,1"]]
    assert found(await read(across, usecase=None)) == [("1", 19, "ok", 3)]
    by_day = [["Klo", "19.05.2026", "20.05.2026"], *([f"{t:%R}", cells[n], "1"] for n, t in enumerate(halves()))]
    assert found(await read(by_day)) == [("1", 19, "ok", 3), ("1", 20, "ok", 0)]
    by_meter = [["Aika", "MT-1001", "MT-1002"], *([f"{t:%F %R}", cells[n], "1"] for n, t in enumerate(halves()))]
    assert {r.record.service_point: r.answer.missing_intervals for r in await read(by_meter)} == {
        "MT-1001": 3,
        "MT-1002": 0,
    }


async def test_a_day_across_with_its_flags_beside_or_below_its_values():
    times, flags = [f"{t + HALF:%R}" for t in halves()], ["M" if n in GAP else "A" for n in range(48)]
    beside = [
        ["Päivä", *(label for time in times for label in (time, "Laatu"))],
        ["2026-05-19", *(cell for flag in flags for cell in ("0", flag))],
    ]
    below = [["Päivä", "Rivi", *times], ["2026-05-19", "arvo", *"0" * 48], ["2026-05-19", "laatu", *flags]]
    for rows in (beside, below):
        assert found(await read(rows)) == [("1", 19, "ok", 3)]


async def test_a_row_that_describes_the_table_below_it():
    about = [["Paikka", "Alku", "Suure"], ["64300750000042", "19.5.2026", "Pätöenergia"]]
    (result,) = await read([*about, *table(["Aika", "Määrä"], lambda t, n: [f"{t:%F %R}", value(n)])])
    assert (result.id, result.status, result.answer.missing_intervals) == ("64300750000042/1/2026-05-19", "ok", 3)


async def test_a_meters_dial_beside_its_intervals_is_no_channel():
    def row(time, n):
        return [f"{time:%F %R}", f"{900 + n},5", "" if n in GAP else value(n)]

    assert found(await read(table(["Time", "Register (kWh)", "Interval (kWh)"], row, gap=()))) == [("1", 19, "ok", 3)]


async def test_registers_that_take_turns_are_one_channel():
    rows = [["Aika", "Laji", "Määrä"]]
    for n, time in enumerate(halves()):
        tariff = "päivä" if 7 <= time.hour < 22 else "yö"
        ways = ["Otto"] if n in GAP else ["Otto", "Anto"]
        rows += [[f"{time:%F %R}", f"{way} {tariff}", value(n)] for way in ways]
    assert found(await read(rows)) == [("Anto", 19, "ok", 3), ("Otto", 19, "ok", 0)]
    beside = table(["Aika", "T1 kWh", "T2 kWh"], lambda t, n: [f"{t:%F %R}", *(["1", ""] if n < 14 else ["", "1"])])
    assert [result.answer.missing_intervals for result in await read(beside)] == [3]


async def test_tables_of_different_quantities_are_channels():
    taken = table(["Aika", "Otto (kWh)"], lambda t, n: [f"{t:%F %R}", value(n)], gap=())
    given = table(["Aika", "Anto (kWh)"], lambda t, n: [f"{t:%F %R}", value(n)])
    assert found(await read(taken, given)) == [("anto kwh", 19, "ok", 3), ("otto kwh", 19, "ok", 0)]


async def test_a_rival_column_of_values_is_doubted_only_on_days_that_it_would_change():
    rows = table(["Aika", "Yksi", "Toinen"], lambda t, n: [f"{t:%F %R}", "" if n in GAP else value(n), "0,5"], 2, ())
    results = await read(rows)
    assert found(results) == [("1", 19, "review", 0), ("1", 20, "ok", 0)]
    assert {code for result in results for code in doubts(result)} == {"guessed_column"}
    settled = await read(rows, rulebook={"columns": {"interval_value": "Yksi"}})
    assert found(settled) == [("1", 19, "ok", 3), ("1", 20, "ok", 0)]


async def test_harmless_columns_change_nothing():
    def row(time, n):
        tariff = "korkea" if 7 <= time.hour < 22 else "matala"
        return [n, f"{time:%F %R}", "" if n in GAP else value(n), "kWh", f"{n % 7},10 €", f"{n % 9},5", tariff, "N"]

    rows = table(["Rivi", "Aika", "Kulutus (kWh)", "Yksikkö", "Hinta", "Lämpö", "Tariffi", "Kesäaika"], row, 2, ())
    assert found(await read(rows)) == [("1", 19, "ok", 3), ("1", 20, "ok", 0)]


@pytest.mark.parametrize("label", ["Quality", "Laatu"])
@pytest.mark.parametrize(("good", "bad"), [("mitattu", "puuttuu"), ("", "*"), ("0", "8"), ("M", "P"), ("A", "X")])
async def test_an_unknown_flag_is_a_doubt_until_the_rulebook_translates_it(label, good, bad):
    rows = table(["Aika", "kWh", label], lambda t, n: [f"{t:%F %R}", value(n), bad if n in GAP else good], gap=())
    (result,) = await read(rows)
    assert doubts(result) == {"unknown_flag"} and label in result.review[0].reason
    words = {bad: "M", good: "A"} if good else {bad: "M"}
    assert found(await read(rows, rulebook={"translate": {label: words}})) == [("1", 19, "ok", 3)]
    assert found(await read(rows, rulebook={"ignore_columns": [label]})) == [("1", 19, "ok", 0)]


def with_a_constant(label, word, is_first):
    def row(*cells):
        return [cells[-1], *cells[:-1]] if is_first else list(cells)

    return table(row("Aika", "kWh", label), lambda t, n: row(f"{t:%F %R}", value(n), word), days=2, gap=())


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize(
    ("label", "word"),
    [
        ("Verdict", "Rejected"),
        ("Tila", "hylätty"),
        ("判定", "无效"),
        ("Passed", "No"),
        ("Kind", "Missing read"),
        ("VEE status", "R"),
    ],
)
async def test_one_unknown_word_on_every_row_is_one_doubt_for_the_file(label, word, is_first):
    rows = with_a_constant(label, word, is_first)
    first, second = await read(rows)
    assert doubts(first) == {"unknown_flag"} and [each.id for each in first.review] == [second.review[0].id]
    assert all(part in first.review[0].reason for part in (label, word, "translate", "ignore_columns"))
    for rulebook, missing in (({"translate": {label: {word: "M"}}}, 48), ({"ignore_columns": [label]}, 0)):
        assert found(await read(rows, rulebook=rulebook)) == [("1", 19, "ok", missing), ("1", 20, "ok", missing)]


@pytest.mark.parametrize(
    ("word", "is_first", "status"),
    [
        *((word, False, "ok") for word in ("Consumption", "Export", "PT30M", "SN5510048", "Active power (kWh)")),
        ("Gas usage", True, "ok"),
        ("No usage", False, "review"),
    ],
)
async def test_a_constant_that_is_a_code_or_names_what_is_measured_is_harmless(word, is_first, status):
    rows = [["Meter", *row] for row in with_a_constant("Laji", word, is_first)]
    assert {result.status for result in await read(rows)} == {status}


@pytest.mark.parametrize(
    ("words", "status"),
    [(["Accepted", "Rejected"], "review"), (["", "", "Rejected"], "review"), (["Mill", "Quay", "Depot"], "ok")],
)
async def test_a_word_for_each_meter_is_harmless_only_as_its_name(words, status):
    rows = [[f"M{n}", f"{time:%F %R}", "1", word] for n, word in enumerate(words) for time in halves(2)]
    results = await read([["Meter", "Start", "kWh", "Sarake"], *rows])
    assert {r.status for r in results if r.record.service_point == f"M{len(words) - 1}"} == {status}


async def test_a_column_that_the_rulebook_names_and_the_file_lacks_is_a_doubt():
    rows = table(["Aika", "kWh"], lambda t, n: [f"{t:%F %R}", value(n)])
    assert doubts((await read(rows, rulebook={"columns": {"run_at": "Haettu"}}))[0]) == {"unread_column"}


async def test_an_unknown_flag_in_a_day_across_is_one_doubt_and_one_translation():
    head = ["Päivä", *(f"{letter}{n}" for n in range(1, 49) for letter in "VL")]
    rows = [head, ["2026-05-19", *(cell for n in range(48) for cell in ("0", "puuttuu" if n in GAP else ""))]]
    assert len((await read(rows))[0].review) == 1
    assert found(await read(rows, rulebook={"translate": {"interval_flag": {"puuttuu": "M"}}})) == [("1", 19, "ok", 3)]


async def test_times_that_may_be_starts_or_ends_are_doubted_where_it_matters():
    rows = table(["Aika", "kWh"], lambda t, n: [f"{t:%F %R}", value(n)], days=2, gap=(0,))
    assert [status for _, _, status, _ in found(await read(rows))] == ["review", "review"]
    settled = await read(rows, rulebook={"columns": {"interval_start": "Aika"}})
    assert found(settled) == [("1", 19, "ok", 1), ("1", 20, "ok", 0)]


async def test_local_days_given_in_utc_need_their_zone():
    rows = table(["Start", "kWh"], lambda t, n: [f"{t - timedelta(hours=3):%FT%TZ}", value(n)], gap=())
    assert [doubts(result) for result in await read(rows)] == [{"unclear_day"}] * 2
    assert found(await read(rows, rulebook={"timezone": "Europe/Helsinki"})) == [("1", 19, "ok", 0)]


async def test_a_lone_day_of_24_periods_may_be_half_of_48():
    rows = [["Päivä", "Jakso", "kWh"], *(["2026-05-19", n + 1, value(n)] for n in range(24))]
    (result,) = await read(rows)
    assert doubts(result) == {"unclear_length"} and result.review[0].otherwise["expected"] == 48
    assert found(await read(rows, rulebook={"constants": {"interval_minutes": "30"}})) == [("1", 19, "ok", 24)]


async def test_one_date_settles_the_order_and_with_none_the_file_fails_once():
    rows = [["Aika", "kWh"], *([f"{t:%d/%m/%Y %H:%M}", "1"] for t in halves(2, datetime(2026, 5, 12)))]
    assert found(await read(rows)) == [("1", 12, "ok", 0), ("1", 13, "ok", 0)]
    (result,) = await read(rows[:49])
    assert "date_order" in result.error


@pytest.mark.parametrize("across", [False, True])
async def test_blanks_in_the_hour_that_the_clocks_skip_are_no_gap(across):
    times = halves(start=datetime(2026, 3, 29))
    cells = ["" if time.hour == 3 else "1" for time in times]
    rows = [["Aika", "kWh"], *([f"{time:%F %R}", cell] for time, cell in zip(times, cells, strict=True))]
    if across:
        rows = [["Päivä", *(f"{time:%R}" for time in times)], ["2026-03-29", *cells]]
    (result,) = await read(rows, rulebook={"timezone": "Europe/Helsinki"})
    assert (result.status, result.record.expected, result.answer.missing_intervals) == ("ok", 46, 0)
    assert "set timezone" in (await read(rows))[0].error


async def test_what_cannot_be_read_gives_one_error():
    (result,) = await read([["Päivä", "Määrä"], *([f"2026-05-{n}", value(n)] for n in range(13, 30))])
    assert "columns.interval_start" in result.error
    rows = table(["Start", "kWh"], lambda t, n: [f"{t:%F} 99:00" if n in GAP else f"{t:%F %R}", "1"], gap=())
    day, failure = sorted(await read(rows), key=lambda result: result.status == "failed")
    assert doubts(day) == {"unread_row"} and failure.source.endswith("row 22") and "2 more" in failure.error


async def test_only_meter_data_is_taken_for_it_unasked():
    for label, usecase in (("Kulutus (kWh)", "interval_gap"), ("Lämpötila", None)):
        (result,) = await read_all(as_csv(table(["Aika", label], lambda t, n: [f"{t:%F %R}", "1"])))
        assert result.usecase == usecase


async def test_names_in_the_rows_are_not_sent_with_a_reason():
    def row(time, n):
        return [
            f"{time:%F %R}",
            "1",
            "Ada Quillfeather",
            *(["Q", "Quillfeather cut the seal"] if n == 3 else ["A", ""]),
        ]

    reader = Listener()
    await read(table(["Start", "kWh", "Customer name", "Flag", "Reason"], row), model=reader)
    assert reader.heard == ["[withheld] cut the seal"]


async def test_files_of_one_name_are_told_apart_by_their_folders_unless_those_are_dates(tmp_path):
    for folder in ("north/2026-05-20", "south"):
        (tmp_path / folder).mkdir(parents=True)
        save(tmp_path / folder / "use (1).csv", as_csv(table(["Start", "kWh"], lambda t, n: [f"{t:%F %R}", "1"])))
    assert {r.record.service_point for r in await read_all(tmp_path)} == {"north/use (1).csv", "south/use (1).csv"}
    (result,) = await read_all(tmp_path / "south", rulebook={"constants": {"service_point": "use.csv"}})
    assert result.id == "use.csv/1/2026-05-19"


async def test_a_channel_that_stops_gives_one_review():
    rows = table(["Meter", "Start", "kWh"], lambda t, n: ["M1", f"{t:%F %R}", "1"], days=4, gap=())
    results = await read([*rows, *(["M2", *row[1:]] for row in rows[1:97])])
    assert [(r.id, doubts(r)) for r in results if r.status != "ok"] == [("M2/1/2026-05-20", {"silent_channel"})]


async def test_channels_that_differ_only_in_brackets_stay_apart():
    rows = table(["Register", "Start", "Value"], lambda t, n: ["Import (kWh)", f"{t:%F %R}", "1"])
    results = await read([*rows, *(["Import (kVArh)", *row[1:]] for row in rows[1:])])
    assert {result.record.channel for result in results} == {"Import (kWh)", "Import (kVArh)"}


def test_inspect_drafts_a_rulebook_whose_choices_settle_the_file(tmp_path):
    def row(time, n):
        return ["FI6430075", f"{time + HALF:%d.%m.%Y %H:%M}", value(n), "puuttuu" if n in GAP else "mitattu"]

    rows = table(["Paikka", "Aika", "Määrä (kWh)", "Laatu"], row, gap=())
    path, book = save(tmp_path / "m.csv", as_csv(rows, delimiter=";")), tmp_path / "book.toml"
    with pytest.raises(SystemExit, match="0"):
        main(["inspect", str(path), "--save", str(book)])
    assert tomllib.loads(book.read_text())["interval_gap"]["columns"] == {
        "service_point": "Paikka",
        "interval_end": "Aika",
        "interval_value": "Määrä (kWh)",
    }
    draft = book.read_text().replace("# translate.Laatu", "translate.Laatu")
    book.write_text(draft.replace('mitattu = "?"', 'mitattu = "A"').replace('puuttuu = "?"', 'puuttuu = "M"'))
    assert found(asyncio.run(read_all(path, rulebook=book))) == [("1", 19, "ok", 3)]
