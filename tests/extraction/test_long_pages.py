"""A page that is too long for the reader is read in parts, and merged."""

import re
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel

import kitcore
from tests.support.copier import Copier, doubts


class Fee(BaseModel):
    name: str
    amount: Decimal


class Agent(BaseModel):
    name: str


class Contract(BaseModel):
    law: str
    parties: list[str]
    fees: list[Fee]
    agent: Agent | None = None
    copies: int = 1

    @kitcore.check("fees")
    def has_all_its_fees(self):
        return len(self.fees) == 30


def copy(text):
    fees = [{"name": name, "amount": amount} for name, amount in re.findall(r"The (\w+ fee) is (\S+) today", text)]
    law = re.search(r"law of (\w+)", text)
    parties = re.findall("Acme Ltd|Bolt Inc", text)[:1]
    return {"law": law and law[1], "parties": parties, "fees": fees, "agent": {"name": None}, "copies": None}


def contract(*laws):
    clauses = [
        f"{chr(65 + n)}. Acme Ltd agrees. {'It goes on. ' * 30}The annual fee is {n % 3 + 5}.00 today."
        for n in range(30)
    ]
    return "\n\n".join([laws[0], *clauses, *laws[1:]])


async def test_parts_are_cut_at_breaks_and_merged_with_offsets_into_the_whole():
    page, copier = contract("Preamble.", "The law of Utopia governs."), Copier(copy, window=2000)
    result = await kitcore.read(page, schema=Contract, model=copier)
    assert "".join(copier.texts) == page and all(text.endswith("\n\n") for text in copier.texts[:-1])
    assert (result.status, result.answer.law, result.answer.parties) == ("ok", "Utopia", ["Acme Ltd"])
    assert (result.answer.agent, result.answer.copies) == (None, 1)
    starts = [result.evidence[f"fees.{n}.amount"].start for n in range(30)]
    assert starts == [match.start() for match in re.finditer(r"\d\.00", page)]


async def test_parts_that_differ_conflict_and_parts_that_agree_do_not():
    copier = Copier(copy, window=2000)
    rivals = await kitcore.read(contract("The law of Utopia.", "The law of Erewhon."), schema=Contract, model=copier)
    agreed = await kitcore.read(contract("The law of Utopia.", "The law of UTOPIA."), schema=Contract, model=copier)
    assert (doubts(rivals), agreed.status) == ([("law", "conflict")], "ok")
    assert "Erewhon" in rivals.review[0].reason


async def test_a_value_that_no_part_states_or_a_reader_that_takes_nothing_is_a_clear_failure():
    lacking = await kitcore.read(contract("Preamble."), schema=Contract, model=Copier(copy, window=2000))
    refused = await kitcore.read(contract("Preamble."), schema=Contract, model=Copier(copy, window=10))
    assert "law:" in lacking.error and "too long" in refused.error


async def test_text_with_no_break_is_still_all_read():
    copier, page = Copier({"name": None}, window=1000), "語" * 5000
    await kitcore.read(page, schema=Agent, model=copier)
    assert len(copier.texts) == 1 and len(copier.texts[0]) == 625  # the eight equal parts share one request


class Entry(BaseModel):
    name: str
    role: str | None = None
    day: date | None = None
    fee: str | None = None


@pytest.mark.parametrize(
    ("first", "second", "count", "status"),
    [
        ({"role": "buyer"}, {"role": None}, 1, "ok"),
        ({"role": None}, {"role": "buyer"}, 1, "ok"),
        ({"fee": "4.50"}, {"fee": "4.50"}, 2, "ok"),
        ({"day": "9 March 2026"}, {"day": "9 March 2026"}, 1, "review"),
    ],
)
async def test_an_item_that_two_parts_give(first, second, count, status):
    page = "\n\n".join(f"{side}: Acme, buyer, 9 March 2026, 4.50. {'And so on. ' * 40}" for side in ("One", "Two"))
    copier = Copier(lambda text: [{"name": "Acme"} | (first if "One" in text else second)], window=600)
    result = await kitcore.read(page, schema=list[Entry], model=copier)
    assert (len(result.answer), result.status) == (count, status)
    assert result.answer[0].role == (first.get("role") or second.get("role"))
