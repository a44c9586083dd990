"""A document that cannot be read fails alone, and says which file, which field and why."""

import re

import pytest

from tests.support.desk import DOCUMENTS, account, extension, meter, promise, read_all, register


def without(label, text):
    return re.sub(rf"(?m)^{label}.*\n", "", text)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (None, ["missing"]),
        (b"", ["empty"]),
        (b" \r\n\t\n", ["empty"]),
        (b"\x7fELF" + bytes(range(256)), ["binary"]),
        ("Dear all,\nthe lift is out of order.\n", ["unrecognised"]),
        (register(granted="2025-02-30"), ["Option Granted", "2025-02-30", "not a possible date"]),
        (register(granted=None), ["Option Granted", "missing"]),
        (register(as_of=None), ["Register As Of", "missing"]),
        (register(term="a while"), ["Initial Option Period", "months"]),
        (register(Clock_Basis=None), ["Clock Basis", "missing"]),
        (register(Clock_Basis="triggering_event"), ["Triggering Event", "missing"]),
        (register(Triggering_Event="not occurred\noccurred: 2025-06-01"), ["Triggering Event", "both"]),
        (register(extension("payment", "PAY-3301 paid 2025-13-01")), ["Extension One", "not a possible date"]),
        (register(Suspension="2025-06-01 to 2025-05-01, strike"), ["Suspension", "ends before it starts"]),
        (promise(due="2026-06-31"), ["Promised by", "not a possible date"]),
        (promise(amount="lots"), ["Promised amount", "not an amount"]),
        (promise(flag="perhaps"), ["Dispute flag", "neither set nor not set"]),
        (promise(1, "  2026-02-30  rang"), ["Collector Notes", "not a possible date"]),
        (without("Credited", promise()), ["Credited against the promise", "missing"]),
        (without("Refund run", account()), ["Refund run staged", "missing"]),
        (without("recorded", account("CR-01 stays")), ["N01", "recorded", "missing"]),
        (account(("2026-04-02T25:00Z", "CR-01 stays")), ["N01", "not a possible time"]),
        (account(credits=[("CR-01", "", "open")]), ["CR-01", "amount"]),
        (account(credits=[("CR-01", "5.00", "maybe")]), ["CR-01", "status"]),
        (without("Snapshot", meter()), ["Snapshot taken", "missing"]),
        (without("Intervals expected", meter()), ["Intervals expected", "missing"]),
        (meter(1, "X"), ["hour 00", "flag"]),
        (meter(close="2026-02-29 12:00"), ["Settlement close", "not a possible date"]),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
async def test_a_bad_file_fails_alone(tmp_path, content, says):
    bad, good = tmp_path / "bad.txt", tmp_path / "good.txt"
    good.write_text(DOCUMENTS["option_clock"], "utf-8")
    if content is not None:
        bad.write_bytes(content.encode() if isinstance(content, str) else content)
    results = {result.source: result for result in await read_all([bad, good])}
    failed = results[str(bad)]
    assert (failed.status, failed.answer, results[str(good)].status) == ("failed", None, "ok")
    assert failed.error.startswith(f"{bad}: ") and not re.search(r"Traceback|\w+Error", failed.error)
    assert [words for words in says if words not in failed.error.removeprefix(str(bad))] == [], failed.error
