"""A damaged text document gives a result or a clear failure, in time linear in its size."""

import gc
import random
import re
import time

import pytest

import kitcore
from tests.support.desk import DOCUMENTS, LABELS, Told

JUNK = [
    *'0 9 - : | # * " ( ) \t \n . , ² ٣ İ \u017f \u2028'.split(" "),
    " ",
    "-----\n",
    "9" * 30,
    "2200-12-31",
    "1900-01-01",
]
PUMPS = [" ", "1", "a ", "(", "-", "|", ".\n", "1,", "CR-01 ", "Aa\n", "a@", "2026-01-01 "]


def damaged(text, rng):
    for _ in range(rng.randint(1, 4)):
        lines, at = text.split("\n"), rng.randrange(len(text) + 1)
        line = rng.randrange(len(lines))
        text = rng.choice(
            [
                text[:at],
                text[:at] + text[at + rng.randint(1, 30) :],
                text[:at] + rng.choice(JUNK) + text[at:],
                text[:at] + re.sub(r"\d+", rng.choice(JUNK), text[at:], count=1),
                "\n".join(lines[:line] + lines[line + 1 :]),
                "\n".join([*lines[:line], rng.choice(lines), *lines[line:]]),
            ]
        )
    return text


def assert_clear(result, text):
    if result.status == "failed":
        assert result.answer is None and not re.search(r"\w+(Error|Operation): ", result.error), (result.error, text)
    else:
        assert kitcore.Result.model_validate_json(result.model_dump_json()).answer == result.answer


@pytest.mark.parametrize("name", DOCUMENTS)
async def test_damage_gives_a_result_or_a_clear_failure(name):
    rng, statuses = random.Random(name), set()
    async with kitcore.Kit(model=Told(LABELS), usecase=name) as kit:
        for _ in range(200):
            text = damaged(DOCUMENTS[name], rng)
            result = await kit.read(kitcore.Document(text))
            assert_clear(result, text)
            statuses.add(result.status)
    assert statuses > {"failed"}


def seconds(name, text):
    """Processor time, which other work on the machine does not add to. Nor may a sweep of other tests' garbage."""
    gc.disable()
    usecase, start = kitcore.load_usecase(name), time.thread_time()
    try:
        for record in usecase.parse(kitcore.Document(text), usecase.rulebook.model_construct(cadence_days=7)):
            list(usecase.ask(record))
    except kitcore.DocumentError:
        pass
    finally:
        gc.enable()
    return time.thread_time() - start


def assert_linear(name, make):
    """Eight times the size would take a quadratic parser 64 times as long."""
    small, large = seconds(name, make(1)), seconds(name, make(8))
    assert large < 0.1 + 24 * small, (small, large, make(1)[:2000])


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_long_run_of_anything_takes_linear_time(name):
    text, rng = DOCUMENTS[name], random.Random(name)
    places = [match.end() for match in re.finditer(r": |(?<![-\n])(?=\n)", text)]
    for pump in PUMPS:
        for at in rng.sample(places, 4):
            assert_linear(name, lambda n, at=at, pump=pump: f"{text[:at]}{pump * (n * 2000 // len(pump))}x{text[at:]}")


@pytest.mark.parametrize(
    ("name", "entry"),
    [
        ("option_clock", "Extension {n}\n---\n6 months, perfected by payment\npayment: wire 1{n} on 2025-12-01\n"),
        ("ptp_watch", "  2026-06-01  note {n}\n\nSome words about it.\n"),
        ("ptp_watch", "Phone : 555 01{n:05}\nName : Aa B{n}\n  2026-06-01  Aa rang on 777 0{n:05}\n"),
        ("credit_refund", "### N1{n}\nrecorded: 2026-04-03T09:00Z\nby: Aa B{n}\nnote: CR-01 and Aa {n}\n"),
        ("interval_gap", "Quarantine reasons\n01:00 Q reason {n}\n"),
    ],
)
def test_many_entries_take_linear_time(name, entry):
    assert_linear(name, lambda size: DOCUMENTS[name] + "\n".join(entry.format(n=n) for n in range(200 * size)))
