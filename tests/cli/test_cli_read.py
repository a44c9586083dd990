import csv
import dataclasses
import io
import json
import os
import shutil
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import openpyxl
import pytest

import kitcore

FORMULAS = ["=1+1", "+44 first", "-2+3", "@SUM(A1)"]


def test_the_table_puts_failures_first_then_the_most_urgent(cli, desk):
    run = cli(*desk(("A-calm", "5", ""), ("B-owes", "-5", "Chase it."), ("C-bad", "lots", "")))
    assert run.code == 1 and run.err == ""
    assert run.out.index("failed") < run.out.index("B-owes") < run.out.index("A-calm")
    assert "now review B-owes, desk Chase it." in run.words
    assert "In doubt: cross." in run.words
    assert "3 results: 1 ok, 1 to review, 1 failed." in run.words


def test_the_demo_shows_every_use_case_within_80_columns(cli):
    run = cli("demo", "--model", "embedded")
    assert run.code == 0
    assert all(name in run.out for name in ("option_clock", "ptp_watch", "credit_refund", "interval_gap"))
    assert max(map(len, run.out.splitlines())) <= 80
    assert "Escalate: it expired on 2026-08-10." in run.words


def test_earlier_runs_fold_under_the_latest(cli, sample):
    run = cli("read", sample("ptp_watch"))
    assert run.out.count("PTP-201") == 1 and run.out.count("Earlier, ") == 2
    assert "PTP-201, ptp_watch, 2026-09-14" in run.out


def test_a_once_only_action_of_an_earlier_run_keeps_its_row(cli, desk):
    desk()
    monitor = """
from datetime import datetime
class Watch(Desk):
    state = Answer
    def run_time(self, record):
        return datetime(2026, 1, int(record.balance))
    def decide(self, record, labels, rulebook, carried):
        answer, first = Answer(balance=0, cross=False, echo=""), carried is None
        todo = {"action": "Ring.", "urgency": 3, "once": "call"} if first else {"action": "Wait."}
        return Decision(answer, state=answer, **todo)
usecase = Watch()
"""
    Path("watch.py").write_text(Path("desk.py").read_text() + monitor)
    for day in (1, 2):
        Path(f"{day}.txt").write_text(f"Id: A\nBalance: {day}\n")
    arguments = "read", "1.txt", "2.txt", "--usecase", "watch.py", "--state", "s.db"
    assert "now ok A, desk, 2026-01-01 Ring." in cli(*arguments).words
    assert "now ok" not in cli(*arguments).words


def test_markup_and_escape_codes_do_nothing(cli, desk):
    note = "[red]x[/red] [/oops] :smile: \x1b[2J\x1b]0;title\x07 \x9b31m \u202eturned"
    arguments = desk(("A", "1", note))
    os.environ["FORCE_COLOR"] = "1"
    for run in (cli(*arguments), cli(*arguments, "--format", "csv"), lines := cli(*arguments, "--format", "jsonl")):
        assert "[red]x[/red] [/oops] :smile:" in run.out
        assert not any(code in run.out for code in ("\x1b[2J", "\x1b]", "\x07", "\x9b", "\u202e"))
    assert "\x1b[2J" in lines.rows[0]["answer"]["echo"]


def test_jsonl_is_results_and_nothing_else(cli, desk):
    run = cli(*desk(("A", "1", ""), ("B", "2", ""), hook="print('noise')"), "--format", "jsonl")
    assert sorted((row["v"], row["id"], row["status"]) for row in run.rows) == [(1, "A", "ok"), (1, "B", "ok")]
    assert all(row["source"].startswith("slips.jsonl") for row in run.rows)
    assert "noise" in run.err


def test_csv_keeps_formulas_as_text_and_negative_numbers_as_numbers(cli, desk):
    run = cli(*desk(*((f"S{n}", "-12.50", text) for n, text in enumerate(FORMULAS))), "--format", "csv")
    rows = list(csv.DictReader(io.StringIO(run.out)))
    assert [row["answer.echo"] for row in rows] == [f"'{text}" for text in FORMULAS]
    assert {row["answer.balance"] for row in rows} == {"-12.50"}


def test_xlsx_keeps_formulas_as_text_and_negative_numbers_as_numbers(cli, desk):
    texts = [*FORMULAS, "#N/A", "bell\x07"]
    assert cli(*desk(*((f"S{n}", "-12.50", text) for n, text in enumerate(texts))), "--out", "w.xlsx").code == 0
    columns = {head.value: cells for head, *cells in openpyxl.load_workbook("w.xlsx").active.columns}
    assert [(cell.value, cell.data_type) for cell in columns["answer.echo"]] == [
        (text.replace("\x07", "\ufffd"), "s") for text in texts
    ]
    assert {cell.value for cell in columns["answer.balance"]} == {-12.5}


def test_an_answer_with_lines_has_a_row_for_each(cli, sample):
    rows = list(csv.DictReader(io.StringIO(cli("read", sample("credit_refund"), "--format", "csv").out)))
    assert [(row["id"], row["answer.lines"]) for row in rows] == [("AR-301", "CR-01"), ("AR-301", "CR-02")]
    assert all(Decimal(row["answer.lines.amount"]) > 0 for row in rows)


@pytest.mark.parametrize("name", ["w.csv", "w.xlsx", "w.jsonl"])
def test_a_run_does_not_read_its_own_files(cli, sample, name):
    shutil.copytree(sample("option_clock"), "in")
    for _ in range(2):
        run = cli("read", "in", "--out", f"in/{name}", "--trace", "in/t.jsonl")
        assert run.code == 0 and run.out.startswith("3 results")
    assert len(list(Path("in").iterdir())) == 5


def test_a_worklist_that_cannot_be_saved_is_printed(cli, desk):
    Path("out").mkdir()
    run = cli(*desk(("A", "1", ""), hook="import shutil; shutil.rmtree('out', True)"), "--out", "out/w.csv")
    assert run.code == 2 and "A, desk" in run.out and "printed instead" in run.err


@pytest.mark.parametrize(
    ("flags", "says"),
    [
        (("--out", "slips.jsonl"), "also uses"),
        (("--trace", "slips.jsonl"), "also uses"),
        (("--out", "w.pdf"), ".xlsx"),
        (("--out", "nowhere/w.csv"), "folder"),
        (("--out", "w.csv", "--format", "jsonl"), "contradicts"),
        (("--out", "old.csv", "--rulebook", "missing.toml"), "missing.toml"),
        (("--usecase", "nothing"), "No use case is named"),
        (("--as-of", "someday"), "2026-08-20"),
        (("--max-cost", "-1"), "max_cost"),
        (("--concurrency", "0"), "at least 1"),
        (("--state", ""), "empty"),
        (("--state", "slips.jsonl"), "not a database"),
        (("--extract",), "litellm model"),
    ],
)
def test_misuse_is_one_line_and_loses_nothing(cli, desk, flags, says):
    arguments = desk(("A", "1", ""))
    Path("old.csv").write_text("yesterday")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    run = cli(*arguments, *flags)
    assert (run.code, run.out, run.err.count("\n")) == (2, "", 1) and says in run.err
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_bad_files_fail_alone(cli, sample):
    Path("empty.txt").touch()
    run = cli("read", "empty.txt", "gone.txt", sample("option_clock"), "--format", "jsonl")
    assert run.code == 1 and len(run.rows) == 5
    assert {row["source"] for row in run.rows if row["status"] == "failed"} == {"empty.txt", "gone.txt"}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_file_name_that_is_not_utf8_is_read(cli, sample):
    shutil.copy(sample("option_clock") / "OPT-102.txt", name := os.fsdecode(b"caf\xe9.txt"))
    assert [(row["id"], row["source"][:3]) for row in cli("read", name, "--format", "jsonl").rows] == [
        ("OPT-102", "caf")
    ]


def test_an_empty_folder_says_so(cli):
    Path("in").mkdir()
    run = cli("read", "in", "--format", "jsonl")
    assert (run.code, run.out) == (0, "") and "No file" in run.err


def test_every_limit_has_a_flag(cli):
    words = cli("read", "--help").out.split()
    assert all(f"--{field.name.replace('_', '-')}" in words for field in dataclasses.fields(kitcore.Limits))


def test_env_is_loaded_from_the_working_folder_alone(cli, desk, monkeypatch):
    arguments = desk(("A", "1", "Hello."))
    Path(".env").write_bytes("KITCORE_MODEL=no-such-provider\r\n".encode("utf-8-sig"))
    assert cli(*arguments).code == 0  # the environment's "none" wins
    del os.environ["KITCORE_MODEL"]
    Path("below").mkdir()
    monkeypatch.chdir("below")
    cli("trace", "missing")
    assert "KITCORE_MODEL" not in os.environ
    monkeypatch.chdir("..")
    cli("trace", "missing")
    assert os.environ["KITCORE_MODEL"] == "no-such-provider"


def test_ctrl_c_delivers_every_result_that_was_stored(cli, desk):
    hook = "import os, signal; record.id == 'S20' and os.kill(os.getpid(), signal.SIGINT)"
    run = cli(*desk(*((f"S{n}", "1", "") for n in range(300)), hook=hook), "--state", "s.db", "--out", "w.csv")
    assert run.code == 130 and "Interrupted" in run.err
    saved = {row["id"] for row in csv.DictReader(Path("w.csv").read_text("utf-8-sig").splitlines())}
    with kitcore.History("s.db") as history:
        assert saved == {result.id for result in history.worklist()}
    assert "S20" in saved and len(saved) < 300


def test_a_spent_budget_is_one_line_after_the_finished_work(cli, desk, provider):
    arguments = desk(*((f"S{n}", "1", f"Note number {n}.") for n in range(4)))
    run = cli(*arguments, *provider.flags, "--max-calls", 2, "--concurrency", 1, "--trace", "t.jsonl")
    assert run.code == 2 and run.err.count("\n") == 1 and "max_calls" in run.err
    assert run.out.count("cross yes") == len(provider.seen) == 2
    assert "2 results: 2 ok. 2 " in run.words
    # 200 tokens in at $0.50 a million and 20 out at $3.00.
    assert "projection: reference $0.000160" in cli("trace", "t.jsonl", "--price-as", "reference").words


def test_a_dry_run_prints_what_a_real_run_sends(cli, desk, provider):
    arguments = *desk(("A", "1", "Where is my money?"), ("B", "1", "")), *provider.flags
    dry = cli(*arguments, "--dry-run", "--state", "s.db", "--trace", "t.jsonl", "--format", "jsonl")
    text = cli(*arguments, "--dry-run")
    assert dry.code == 0 and provider.seen == [] and not Path("s.db").exists() and not Path("t.jsonl").exists()
    [preview] = dry.rows
    assert "2 records, 1 request." in text.words and f"total {sum(preview['tokens'].values())}" in text.words
    assert "Where is my money?" in text.out and "WHAT TO DO" not in text.out
    assert "made-up-key" not in dry.out + text.out
    assert "1 model call: tokens in 100, out 10" in cli(*arguments).words
    assert {key: provider.seen[0][key] for key in ("messages", "response_format")}.items() <= preview["request"].items()


def test_a_dry_run_says_that_extraction_costs_more_than_it_can_show(cli, provider):
    Path("letter.txt").write_text("Dear Sirs, you granted us an option.")
    dry = cli("read", "letter.txt", "--extract", "--dry-run", *provider.flags)
    assert (dry.code, provider.seen) == (0, []) and "only the first request for 1 page" in dry.words


@pytest.mark.parametrize("form", ["jsonl", "table"])
def test_a_closed_pipe_is_quiet(desk, form):
    arguments = desk(*((f"S{n}", "1", "word " * 400) for n in range(100)))
    command = [sys.executable, "-m", "kitcore", *arguments, "--format", form]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait(60)) == (b"", 141)


def test_a_plain_read_loads_nothing_heavy_and_writes_utf8_in_any_locale(desk):
    command = [sys.executable, "-X", "importtime", "-m", "kitcore", *desk(("Zoë", "1", "")), "--format", "jsonl"]
    done = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert json.loads(done.stdout)["id"] == "Zoë"
    loaded = {line.split()[-1] for line in done.stderr.decode().splitlines()}
    assert "typer" in loaded and not loaded & {"litellm", "sklearn", "openpyxl", "starlette", "structlog"}


def test_the_board_gets_its_options(cli, monkeypatch):
    calls = []
    monkeypatch.setattr("kitcore.board.serve", lambda *a, **k: calls.append((a, k)), raising=False)
    assert cli("board", "in", "--port", 9, "--state", "s.db", "--model", "none", "--results", "r").code == 0
    assert calls == [(([Path("in")],), {"port": 9, "results": Path("r"), "state": "s.db", "model": ["none"]})]


def test_the_board_says_how_to_install_its_extra(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    run = cli("board")
    assert run.code == 2 and "needs uvicorn" in run.err and ".[board]" in run.err
