"""Each newer feature at ten times its usual size, beside the usual size. Ten would be linear."""

import io
import json
import re
import statistics
import subprocess
import time
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import anyio
import docx
import openpyxl
import pypdf
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

import corpora
from kitcore import cli

from . import inputs
from .bench import Bench, Row, Rows
from .process import cost_of, kitcore_command, read_command, running

_LINES_A_PAGE = 55
# Room for noise, and for a sort.
_MOST = 12
# Makes an input of that size, and gives the command's arguments.
Feature = Callable[[Path, int], list[object]]


def _read(path: Path) -> list[object]:
    return ["read", path, "--model", "embedded", "--format", "jsonl"]


def _pdf(folder: Path, notes: int) -> list[object]:
    lines, writer = inputs.account(notes).splitlines(), pypdf.PdfWriter()
    names = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    font = DictionaryObject({NameObject(key): NameObject(value) for key, value in names.items()})
    fonts = DictionaryObject({NameObject("/F1"): font})
    for first in range(0, len(lines), _LINES_A_PAGE):
        shown = "".join(f"<{line.encode('cp1252', 'replace').hex()}> ' " for line in lines[first:][:_LINES_A_PAGE])
        page, content = writer.add_blank_page(842, 842), DecodedStreamObject()
        content.set_data(f"BT /F1 8 Tf 14 TL 20 820 Td {shown} ET".encode())
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        page.replace_contents(content.flate_encode())
    writer.write(folder / "account.pdf")
    return _read(folder / "account.pdf")


def _docx(folder: Path, notes: int) -> list[object]:
    document = docx.Document()
    for line in inputs.account(notes).splitlines():
        document.add_paragraph(line)
    document.save(str(folder / "account.docx"))
    return _read(folder / "account.docx")


def _xlsx(folder: Path, count: int) -> list[object]:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    for row in inputs.promise_rows(count):
        sheet.append(row)
    book.save(folder / "promises.xlsx")
    return _read(folder / "promises.xlsx")


def _inspect(folder: Path, count: int) -> list[object]:
    return ["inspect", inputs.promises_csv(folder, count)]


def _eval(folder: Path, count: int) -> list[object]:
    labelled = folder / f"labelled-{count}"
    lines = inputs.inbox(labelled, count)
    (labelled / corpora.GOLD).write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    return ["eval", labelled, "--model", "embedded"]


_FEATURES: list[tuple[str, int, Feature]] = [
    ("a PDF of {:,} notes", 100, _pdf),
    ("a DOCX of {:,} notes", 100, _docx),
    ("an XLSX of {:,} rows", 500, _xlsx),
    ("`inspect` of {:,} rows", 1_000, _inspect),
    ("`eval` of {:,} documents", 200, _eval),
]


def _cpu_seconds(arguments: list[object]) -> float:
    """In this process, so that start-up does not hide the growth."""
    started = time.process_time()
    try:
        with redirect_stdout(io.TextIOWrapper(io.BytesIO(), "utf-8")):
            cli.main(list(map(str, arguments)))
    except SystemExit as stop:
        if stop.code:
            raise RuntimeError(f"kitcore {arguments[0]} ended with status {stop.code}.") from None
    return time.process_time() - started


def _worklist_ms(folder: Path, count: int) -> float:
    state = folder / f"board-{count}.db"
    cost_of(read_command(inputs.promises_csv(folder, count), "--state", state))
    command = kitcore_command("board", "--state", state, "--port", 0, "--model", "embedded")
    with running(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as board:
        assert board.stdout is not None
        url = re.findall(r"http://\S+", board.stdout.readline().decode())[0]
        times = []
        for _ in range(5):
            started = time.perf_counter()
            with build_opener(ProxyHandler({})).open(url) as page:
                page.read()
            times.append(1000 * (time.perf_counter() - started))
    return statistics.median(times)


async def rows(bench: Bench) -> Rows:
    async def timed(arguments: list[object]) -> float:
        return await anyio.to_thread.run_sync(_cpu_seconds, arguments)  # the command runs an event loop of its own

    for name, usual, feature in _FEATURES:
        size = bench.size(usual)
        arguments = feature(bench.folder, size)
        await timed(arguments)  # loads the code
        small = await timed(arguments)
        large = await timed(feature(bench.folder, 10 * size))
        yield Row(f"CPU for {name.format(10 * size)} / {size:,}", large, small, "s", most=_MOST)
    size = bench.size(1_000)
    small, large = (_worklist_ms(bench.folder, count) for count in (size, 10 * size))
    yield Row(f"The board's worklist page over {10 * size:,} rows / {size:,}", large, small, "ms", most=_MOST)
