"""`schema=` with the kind of class that users write, and servers that count in their own way."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from pydantic import BaseModel, StrictInt

import kitcore
from tests.support.recorder import recording


class Line(BaseModel):
    amount: Decimal
    tax: Decimal | None = None


class Invoice(BaseModel):
    number: StrictInt
    due: date | None = None
    sent: datetime | None = None
    lines: list[Line] = []


async def filled(*replies, usage=None, schema=Invoice, **settings):
    waiting = iter(replies)
    with recording(lambda _: next(waiting), usage) as (server, _):
        model = kitcore.Model(server.pop("model"), **server | settings)
        return await kitcore.read("Invoice 7.", schema=schema, model=model)


@pytest.mark.parametrize(
    "first",
    [
        '{"number": "7"}',
        '{"number": 7, "due_date": "2026-01-02"}',
        '{"number": 7, "lines": [{"amount": 1, "Tax": 2}]}',
        '{"number": 7, "due": 0}',
        '{"number": 7, "sent": "20260102"}',
        '[{"number": 6},',
    ],
)
async def test_a_reply_that_pydantic_would_misread_is_asked_again(first):
    result = await filled(first, '{"number": 7, "due": "2026-01-02"}')
    assert (result.answer, result.usage.calls) == (Invoice(number=7, due=date(2026, 1, 2)), 2)


@pytest.mark.parametrize(
    "reply", ['[{"number": 7}]', '{"number": 7, "due": null, "sent": null, "lines": [], "remark": "Paid."}']
)
async def test_a_harmless_addition_costs_no_request(reply):
    assert (await filled(reply)).answer == Invoice(number=7)


async def test_an_amount_keeps_every_digit():
    result = await filled('{"number": 7, "lines": [{"amount": 12345678901234567.89, "tax": 0.123456789012345678}]}')
    assert result.answer.lines == [Line(amount=Decimal("12345678901234567.89"), tax=Decimal("0.123456789012345678"))]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize(
    ("counts", "output", "cost"),
    [
        ({"completion_tokens": 10, "total_tokens": 610}, 510, Decimal("0.001120")),
        ({"completion_tokens": 0, "total_tokens": 100}, None, None),
        ({}, None, None),
    ],
)
async def test_output_is_all_that_the_server_counted_or_unknown(stream, counts, output, cost):
    usage = {"prompt_tokens": 100} | counts
    result = await filled('{"number": 7}', usage=usage, stream=stream, prices={"input": 1, "output": 2})
    assert (result.usage.input_tokens, result.usage.output_tokens, result.usage.cost) == (100, output, cost)


async def test_a_count_that_is_no_number_is_unknown():
    result = await filled('{"number": 7}', usage={"prompt_tokens": "many", "completion_tokens": 1})
    assert (result.status, result.usage.input_tokens, result.usage.cost) == ("ok", None, None)


@pytest.mark.parametrize("setting", [{"api_key": "made-up\n"}, {"api_key": "made\u2013up"}, {"api_base": "made-up/v1"}])
async def test_a_key_or_address_that_cannot_be_sent_is_misuse(setting):
    with pytest.raises(kitcore.ConfigError, match=next(iter(setting))) as caught:
        await filled(**setting)
    assert "made" not in str(caught.value)


@pytest.mark.parametrize(("reply", "doubts"), [("{}", ["empty_answer"]), ('{"due": null}', [])])
async def test_an_empty_object_is_not_taken_for_a_reading_of_the_page(reply, doubts):
    class Terms(BaseModel):
        due: date | None = None

    result = await filled(reply, schema=Terms)
    assert (result.answer, [doubt.code for doubt in result.review]) == (Terms(), doubts)
    assert result.status == ("review" if doubts else "ok")
