"""Made-up inputs of any size. They are seeded, and no two passages are alike, so no reading is reused."""

import csv
import itertools
import json
from collections.abc import Iterator
from datetime import date, timedelta
from pathlib import Path
from random import Random
from typing import Any

import corpora
from corpora import names
from corpora.bank import PROSE

MONDAY = date(2026, 8, 3)
DAYS_A_METER = 7
_RUNS_A_PROMISE = 4
_PROMISE_COLUMNS = (
    *("Arrangement", "Customer", "Run date", "Promised amount", "Promised by", "Credited"),
    *("Dispute flag", "Renegotiated", "Notes", "Contact name", "Contact phone"),
)


def labelled() -> Iterator[tuple[str, dict[str, Any]]]:
    """The corpora over and over, with their gold lines. Each copy has new ids, and each passage a new ending."""
    pages = []
    for usecase in corpora.USECASES:
        files = corpora.build(usecase)
        pages += [(files[gold["file"]], gold) for gold in map(json.loads, files[corpora.GOLD].splitlines())]
    # A few of them then hold every use case, and an entity's runs stay in order.
    entities = sorted({gold["id"] for _, gold in pages})
    Random(0).shuffle(entities)
    pages.sort(key=lambda page: entities.index(page[1]["id"]))
    serial = itertools.count(1)
    for copy in itertools.count(1):
        for text, gold in pages:
            for passage in dict.fromkeys(reading["text"] for reading in gold["readings"]):
                first, *rest = text.split(passage)
                text = first + "".join(f"{passage} ({next(serial)}){after}" for after in rest)
            yield text.replace(gold["id"], f"{gold['id']}{copy:04}"), gold | {"file": f"{copy:04}-{gold['file']}"}


def documents() -> Iterator[str]:
    return (text for text, _ in labelled())


def inbox(folder: Path, count: int) -> list[dict[str, Any]]:
    """Writes so many documents, and gives their gold lines."""
    folder.mkdir()
    lines = []
    for text, gold in itertools.islice(labelled(), count):
        (folder / gold["file"]).write_text(text, encoding="utf-8")
        lines.append({"file": gold["file"], "answer": gold["answer"]})
    return lines


def _sentences(topic: str, rng: Random) -> Iterator[str]:
    lines = (PROSE / "main" / f"{topic}.jsonl").read_bytes().splitlines()
    texts = [json.loads(line)["text"] for line in lines]
    return (f"{rng.choice(texts)} ({serial})" for serial in itertools.count(1))


def _promises() -> Iterator[list[str]]:
    rng = Random(1)
    notes = _sentences("collector", rng)
    for number in itertools.count(1):
        customer, contact = f"{names.stems(rng)[0]} {rng.choice(('Haulage', 'Joinery', 'Foods'))}", names.contact(rng)
        promised, due = rng.randrange(5_000, 2_000_000), MONDAY + timedelta(rng.randrange(-20, 30))
        paid = 0
        for run in range(_RUNS_A_PROMISE):
            paid = rng.choice((paid, paid, paid, rng.randint(paid, promised), promised))
            facts = [str(MONDAY + timedelta(weeks=run)), f"{promised / 100:.2f}", str(due), f"{paid / 100:.2f}"]
            disputed = "yes" if rng.random() < 0.05 else "no"
            note = next(notes) if rng.random() < 0.5 else ""
            yield [f"PTP-{number}", customer, *facts, disputed, "no", note, contact["Name"], contact["Phone"]]


def promise_rows(count: int) -> list[list[str]]:
    """With the header: four weekly runs of each promise, and a note on half of the rows."""
    return [list(_PROMISE_COLUMNS), *itertools.islice(_promises(), count)]


def promises_csv(folder: Path, count: int) -> Path:
    path = folder / f"promises-{count}.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(promise_rows(count))
    return path


def nem12(folder: Path, meters: int) -> Path:
    """A week of half-hours for each meter. One day in twenty has a gap."""
    path, rng = folder / f"meters-{meters}.csv", Random(2)
    with path.open("w") as file:
        print(f"100,NEM12,{MONDAY + timedelta(DAYS_A_METER):%Y%m%d}0600,EXAMPLEM,EXAMPLER", file=file)
        for meter in range(meters):
            print(f"200,EX{meter:08},E1,E1,E1,N1,M{meter},kWh,30,", file=file)
            for day in range(DAYS_A_METER):
                start = f"300,{MONDAY + timedelta(day):%Y%m%d}"
                reads = [f"{rng.uniform(0.05, 3):.3f}" for _ in range(48)]
                if rng.random() < 0.95:
                    print(start, *reads, "A,,,,", sep=",", file=file)
                    continue
                last = rng.randrange(20, 47)
                print(start, *reads[:last], *["0"] * (48 - last), "V,,,,", sep=",", file=file)
                print(f"400,1,{last},A,,\n400,{last + 1},48,N,,", file=file)
        print("900", file=file)
    return path


def account(notes: int, charges: int = 2) -> str:
    """A student's account with five credits."""
    rng = Random(3)
    sentences, credits = _sentences("refund", rng), [f"CR-0{n}" for n in range(1, 6)]
    lines = ["# Student account -- AR-2603-0001", "", "Account reference: AR-2603-0001"]
    lines += ["Refund run staged: 2026-08-03T02:00Z", "Countersignature threshold: USD 2,500.00"]
    lines += ["", "## Posted charges", "", "| item | amount (USD) |", "|---|---|"]
    lines += [f"| {names.stems(rng)[0]} course fee {n} | {rng.uniform(5, 900):.2f} |" for n in range(charges)]
    lines += ["", "## Posted credits", "", "| credit | posted | amount (USD) | status |", "|---|---|---|---|"]
    lines += [f"| {credit} | 2026-02-06 | {rng.uniform(100, 5000):,.2f} | open |" for credit in credits]
    lines += ["", "## Account notes"]
    for number in range(1, notes + 1):
        first, second = rng.sample(credits, 2)
        recorded = MONDAY - timedelta(1 + 150 * (notes - number) // notes)
        lines += ["", f"### N{number:02}", f"recorded: {recorded}T09:00Z", f"by: {names.person(rng)}"]
        lines.append(f"note: {next(sentences).format(A=first, B=second, earlier='N01')}")
    return "\n".join(lines) + "\n"
