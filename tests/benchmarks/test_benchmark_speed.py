"""The speed benchmark's inputs and rows. No test looks at a time."""

import pytest

import kitcore
from benchmarks import fake
from benchmarks.fake import invoices
from benchmarks.speed import inputs, tables
from benchmarks.speed.__main__ import main
from benchmarks.speed.bench import Row, read_all


@pytest.mark.parametrize(
    ("bound", "end"),
    [
        ({"most": 1.5}, "at most 1.5: met"),
        ({"most": 1.4}, "at most 1.4: NOT MET"),
        ({"least": 1.5}, "at least 1.5: met"),
        ({"least": 8}, "at least 8: NOT MET"),
    ],
)
def test_a_row_says_whether_its_reach_is_met(bound, end):
    assert str(Row("Time", 3, 2, "s", **bound)).endswith(f"1.50  {end}")


async def test_each_input_gives_the_results_that_its_size_says(tmp_path):
    assert await read_all([inputs.promises_csv(tmp_path, 30)], model="embedded") == 30
    assert await read_all([inputs.nem12(tmp_path, 5)], model="embedded") == 5 * inputs.DAYS_A_METER
    assert await read_all([inputs.account(notes=12, charges=30)], model="embedded") == 1
    inputs.inbox(tmp_path / "inbox", 25)
    assert await read_all([tmp_path / "inbox"], model="embedded") == 25


async def test_every_value_of_a_timed_invoice_is_quoted():
    with fake.serving() as provider:
        result = await kitcore.read(invoices.page(7), schema=invoices.Invoice, model=provider.model())
    assert result.status == "ok"
    assert len(result.evidence) == 10


def test_a_clone_without_the_release_skips_that_row_alone(monkeypatch, capsys):
    monkeypatch.setattr(tables, "RELEASE", "0000000")
    main(["--only", "table", "--scale", "0.0004"])
    _, memory, cpu = capsys.readouterr().out.splitlines()
    assert memory.startswith("Peak memory, a CSV of 20 promise rows / 2 ")
    assert "SKIPPED, since git cannot find commit 0000000" in cpu
