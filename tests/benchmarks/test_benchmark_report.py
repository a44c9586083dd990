import re

import pytest

from benchmarks import records, report


@pytest.fixture
def site(bench, tmp_path):
    """A results folder in which `embedded` is really a run with no reader, and the page made from it."""
    runs = {"embedded": ("--provider", "none"), "floor-all-unstated": ("--arm", "all-unstated")}
    for name, args in (runs | {"embedded-fresh": runs["embedded"]}).items():
        bench(*args, "--usecase", "credit_refund", "--limit", 2, "--record", name)
    page = tmp_path / "results.md"
    page.write_bytes(report.PAGE.read_bytes())
    (tmp_path / "results" / report.DETAIL).write_bytes((records.RESULTS / report.DETAIL).read_bytes())
    report.write(tmp_path / "results", page)
    return tmp_path / "results", page


def test_the_page_says_where_a_floor_ties_and_a_level_is_missed(site):
    text = (site[0] / report.DETAIL).read_text(encoding="utf-8")
    assert "A floor ties the embedded reader on `documents`, `lines`" in text
    assert re.search(r"credit_refund \| lines \| at least 85% \|[^|]*\*\*not met\*\*", text)
    assert re.search(r"credit_refund \| cells invented \| at most 2% \|[^|]*: met", text)
    assert report.check(print, *site)


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("results.md", "| 0/2 0% |", "| 2/2 100% |", "results.md differs"),
        ("results/detail.md", "**not met**", "met", "detail.md differs"),
        ("results/chart.svg", "best floor", "a floor", "chart.svg differs"),
        ("results/runs/embedded/run.json", '"calls": 0', '"calls": 1', "usage is not that of its trace"),
        ("results/runs/embedded/documents.jsonl", '"status":"review"', '"status":"ok"', "figures are not those"),
        ("results/runs/embedded/documents.jsonl", '"correct":false', '"correct":true', "is marked wrongly"),
    ],
)
def test_an_edit_is_drift(site, tmp_path, file, old, new, message):
    path, said = tmp_path / file, []
    path.write_text(path.read_text(encoding="utf-8").replace(old, new, 1), encoding="utf-8")
    assert not report.check(said.append, *site)
    assert message in said[0]


def test_saving_a_run_again_gives_the_same_bytes(site):
    before = {path: path.read_bytes() for path in site[0].rglob("*.*")}
    records.save(records.load("embedded", site[0]), site[0])
    assert {path: path.read_bytes() for path in site[0].rglob("*.*")} == before


def test_the_published_page_agrees_with_the_published_records():
    said = []
    assert report.check(said.append), said
