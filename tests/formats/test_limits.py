"""Files past a limit are refused, and damaged ones give a result or a clear failure."""

import random
import re
import sys
import zipfile

import pytest

import kitcore
from kitcore.formats import _limits
from tests.support.tables import read_all, save

USECASES = ["option_clock", "ptp_watch", "credit_refund", "interval_gap"]
NEM12 = "\n".join(
    [
        "100,NEM12,202603040600,A,B",
        "200,TEST000001,E1,1,E1,N1,S,kWh,30,",
        f"300,20260301,{'1,' * 48}A,,,20260303010000,",
        f"300,20260303,{'1,' * 48}V,,,20260303010000,",
        "400,1,40,A,,",
        "400,41,48,S14,0,no signal",
        "900",
    ]
)
SEEDS = {name: next((kitcore.load_usecase(name).folder / "templates").iterdir()).read_text() for name in USECASES}
SEEDS["nem12"] = NEM12
PROMISE = "Arrangement,Run date,Promised amount,Promised by,Credited,Notes,Contact,Phone\n"
# An error that the code did not expect is shown with the name of its class.
UNEXPECTED = re.compile(r": \w+(?:Error|Exception|Iteration): |validation error")


async def refusal(path):
    (result,) = await read_all(path)
    assert result.status == "failed"
    return result.error


@pytest.mark.parametrize(
    ("start", "size", "limit"),
    [(b"a,b", _limits.LARGEST_TABLE, "4,096 MiB"), (b"%PDF-", _limits.LARGEST_FILE, "256 MiB")],
)
async def test_a_file_past_the_size_limit(tmp_path, start, size, limit):
    with (tmp_path / "a.csv").open("wb") as file:
        file.write(start)
        file.truncate(size + 1)
    assert f"limit of {limit}" in await refusal(tmp_path / "a.csv")


async def test_a_page_is_held_whole_and_so_has_a_lower_limit_than_a_table(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "LARGEST_FILE", 2000)
    monkeypatch.setattr("kitcore.formats._decode.PIECE", 500)
    assert "larger than the limit" in await refusal(save(tmp_path / "a.txt", "Some words.\n" * 200))
    rows = "".join(f"P{n},2026-08-10,5,2026-08-01,0,,,\n" for n in range(100))
    assert [result.status for result in await read_all(save(tmp_path / "a.csv", PROMISE + rows))] == ["ok"] * 100


async def test_too_many_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MOST_ROWS", 10)
    assert "limit of 10 rows" in await refusal(save(tmp_path / "a.csv", "a,b\n" * 12))


async def test_too_many_rows_in_a_workbook(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MOST_ROWS", 10)
    assert "limit of 10 rows" in await refusal(save(tmp_path / "a.xlsx", {"A": [["x"]] * 8, "B": [["x"]] * 8}))


@pytest.mark.parametrize("member", ["a.csv", "[Content_Types].xml"])
async def test_an_archive_that_unzips_past_the_limit(tmp_path, member):
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(member, "0")
        archive.infolist()[0].file_size = _limits.LARGEST_UNZIPPED + 1
    assert "limit of 512 MiB" in await refusal(tmp_path / "a.zip")


@pytest.mark.parametrize("length", [20_001, 140_000])
async def test_a_note_past_the_limit_fails_its_row(length):
    row = "P{},2026-08-10,5,2026-08-01,0,{},,\n"
    results = await read_all(PROMISE + row.format(1, "") + row.format(2, "x" * length))
    assert results[0].status == "ok" and "longer than the limit" in results[1].error


async def test_a_mistyped_year_does_not_give_thousands_of_days():
    results = await read_all(NEM12.replace("300,20260303", "300,20620303"))
    assert len(results) == 3 and any("limit of 400 absent days" in (result.error or "") for result in results)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.xls", b"\xd0\xcf\x11\xe0" + bytes(50), "save it as .xlsx"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.csv", ",,\n,,\n", "is empty"),
        ("a.csv", PROMISE, "no row under its header"),
        ("a.csv", "100,NEM13,202603040600,A,B\n900", "ask for NEM12"),
    ],
)
async def test_files_that_cannot_be_read_say_why(tmp_path, name, content, cause):
    assert cause in await refusal(save(tmp_path / name, content))


def damage(text, rng):
    pieces = re.split(r"([,\n])", text)
    junk = ["", '"', ",", "\n", "\n\n", ";", "-1", "9" * 30, "1e999", "²", "24:00", "9999-12-31", "0", "Notes", "Total"]
    for _ in range(rng.randint(1, 5)):
        at = rng.randrange(len(pieces))
        pieces[at] = rng.choice([rng.choice(junk), rng.choice(pieces), pieces[at][:-1], pieces[at] * 2])
    text = "".join(pieces)
    return text[: rng.randrange(1, len(text))] if rng.random() < 0.1 else text


@pytest.mark.parametrize("name", SEEDS)
async def test_damaged_tables_give_a_result_or_a_clear_failure(tmp_path, name):
    rng, statuses = random.Random(name), set()
    paths = [save(tmp_path / f"{n}.csv", damage(SEEDS[name], rng)) for n in range(150)]
    async with kitcore.read_many(paths, model="none", usecase="interval_gap" if name == "nem12" else name) as stream:
        results = [result async for result in stream]
    for result in results:
        statuses.add(result.status)
        assert result.answer or not UNEXPECTED.search(result.error), result.error
    assert {result.source.partition("#")[0] for result in results} == set(map(str, paths))
    assert "failed" in statuses and len(statuses) > 1


async def test_damaged_workbooks_give_a_result_or_a_clear_failure(tmp_path):
    rows = [line.split(",") for line in SEEDS["ptp_watch"].splitlines()]
    data, rng = save(tmp_path / "a.xlsx", {"S": rows}).read_bytes(), random.Random(0)
    for _ in range(40):
        at = rng.randrange(len(data))
        results = await read_all(save(tmp_path / "b.xlsx", data[:at] + rng.randbytes(2) + data[at + 2 :]))
        assert results and not any(UNEXPECTED.search(result.error or "") for result in results)


GROWING = {
    "contacts": lambda n: (
        PROMISE + "".join(f"P{i},2026-08-10,5,2026-08-01,0,ring Jo{i} on 77{i:06},Jo{i},77{i:06}\n" for i in range(n))
    ),
    "one account": lambda n: (
        "Account,Refund run,Credit,Amount,Note\n"
        + "".join(f"A,2026-03-12,CR-{i},5,hold\n" for i in range(n))
        + "A,2026-03-12,CR-0,five,\n"
    ),
    "titles": lambda n: PROMISE + "a title\n\n" * n,
    "wrapped": lambda n: NEM12.partition("300")[0] + "300,20260301,\n" + "1,\n" * n,
    "copies": lambda n: NEM12.partition("300")[0] + f"300,20260301,{'1,' * 48}A,,,20260303010000,\n" * n,
    "intervals": lambda n: "Meter,Start,kWh\n" + "".join(f"M{i // 24},2026-06-01 {i % 24}:00,1\n" for i in range(n)),
}


@pytest.mark.parametrize("name", GROWING)
def test_the_work_of_parsing_grows_with_the_size_and_no_faster(tmp_path, name):
    """Calls are counted, since a clock would depend on the machine."""
    from kitcore.formats import Loader
    from kitcore.registry import installed
    from kitcore.rulebooks import rulebooks

    def calls(size):
        path, count = save(tmp_path / "a.csv", GROWING[name](size)), 0

        def tally(*_):
            nonlocal count
            count += 1

        (usecase,) = (each for each in installed().values() if each.recognises(Loader().load(path, path.name)))
        rulebook = rulebooks([usecase], None)[usecase.name]
        sys.setprofile(tally)
        try:
            assert list(usecase.parse(Loader().load(path, path.name), rulebook))
        finally:
            sys.setprofile(None)
        return count

    calls(48)
    assert calls(960) < 5 * calls(240)
