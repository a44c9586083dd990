"""Checks, the cascade, lists and rows under `schema=`."""

import pickle
from datetime import date
from decimal import Decimal

import pytest
from pydantic import BaseModel, computed_field, field_validator

import kitcore
from kitcore.engine import changed
from kitcore.extract import SchemaCase
from tests.support.copier import Copier, doubts
from tests.support.recorder import recording, schema_of


class Line(BaseModel):
    count: int
    price: Decimal
    amount: Decimal

    @kitcore.check("amount")
    def multiplies(self):
        """The amount is the count times the price."""
        return self.count * self.price == self.amount


class Bill(BaseModel):
    total: Decimal
    paid: Decimal | None = None
    change: Decimal | None = None
    lines: list[Line] = []

    @computed_field
    @property
    def doubled(self) -> Decimal:
        return 2 * self.total

    @kitcore.check("total", "change")
    def adds_up(self):
        """Paid less change is the total."""
        return NotImplemented if self.paid is None else self.paid - self.change == self.total


PAGE = "2 at 4.00 is 8.00\nTotal 9.00\nCash 10.00\nChange 1.00\n"
RIGHT = {"total": "9.00", "paid": "10.00", "change": "1.00"}
WRONG = RIGHT | {"total": "10.00"}


async def read(*models, **options):
    return await kitcore.read(PAGE, **{"schema": Bill} | options, model=list(models))


async def test_a_failed_check_keeps_the_answer_and_names_its_fields():
    result = await read(Copier(WRONG | {"doubled": "7"}))
    assert doubts(result) == [("total", "check_failed"), ("change", "check_failed")]
    assert (result.answer.doubled, result.review[0].reason) == (20, "Paid less change is the total.")
    assert pickle.loads(pickle.dumps(result)) == result
    assert kitcore.Result[Bill].model_validate_json(result.model_dump_json()).answer == result.answer


async def test_a_check_inside_a_list_names_its_item_and_one_that_raises_has_failed():
    lines = [{"count": 2, "price": "4.00", "amount": "8.00"}, {"count": 2, "price": "4.00", "amount": "9.00"}]
    assert doubts(await read(Copier(RIGHT | {"lines": lines}))) == [("lines.1.amount", "check_failed")]
    assert "TypeError" in (await read(Copier(RIGHT | {"change": None}))).review[0].reason


async def test_a_check_must_name_real_fields():
    class Typo(BaseModel):
        total: Decimal

        @kitcore.check("totl")
        def positive(self):
            return self.total > 0

    with pytest.raises(kitcore.ConfigError, match="totl"):
        await read(Copier({}), schema=Typo)


@pytest.mark.parametrize(("copy", "found"), [(RIGHT, []), ({"total": "9.00"}, [("answer", "weak_model")])])
async def test_a_weak_model_is_ok_only_when_a_check_has_passed(copy, found):
    assert doubts(await read(Copier(copy, weak=True))) == found


def failing(error):
    def copy(_):
        raise error

    return copy


@pytest.mark.parametrize(
    "first",
    [WRONG, {"total": "77.00"}, {"total": "much"}, failing(kitcore.ProviderError("down")), failing(KeyError("bug"))],
    ids=["check", "invented", "invalid", "outage", "raises"],
)
async def test_what_one_model_doubts_or_fails_on_goes_to_the_next(first):
    result = await read(Copier(first, "cheap"), Copier(RIGHT, "strong"))
    assert (result.status, result.reader, result.answer.total) == ("ok", "strong", 9)


async def test_a_sure_answer_costs_no_second_call_and_a_doubted_one_outlives_a_failure():
    strong = Copier(failing(kitcore.DocumentError("refused")), "strong")
    assert ((await read("embedded", Copier(RIGHT, "cheap"), strong)).reader, strong.texts) == ("cheap", [])
    result = await read(Copier(WRONG, "cheap"), strong)
    assert (result.status, result.reader, result.warnings[-1].code) == ("review", "cheap", "model_failed")


async def test_a_reader_reports_its_usage_and_doubts_and_may_return_the_users_class():
    usage = kitcore.Usage(calls=1, input_tokens=7, cost=Decimal("0.5"))
    unsure = kitcore.Doubt(field="total", code="smudged", reason="Hard to see.")
    first = Copier(kitcore.Report(Bill(**RIGHT), usage=usage, doubts=[unsure]))
    assert doubts(await read(first)) == [("total", "smudged")]
    result = await read(first, Copier(kitcore.Report(RIGHT, usage=usage), "second"))
    assert (result.status, result.usage.calls, result.usage.cost) == ("ok", 2, 1)


async def test_code_converts_a_copy_with_no_second_request_and_a_validator_asks_again():
    class Due(BaseModel):
        total: Decimal
        due: date

        @field_validator("total")
        @classmethod
        def large(cls, total):
            assert total > 100, "take the grand total"
            return total

    replies = iter([{"total": "RM 40.50", "due": "9th March"}, {"total": "RM 1,040.50", "due": "9th March"}])
    with recording(lambda _: next(replies)) as (server, requests):
        result = await kitcore.read("Tax RM 40.50, total RM 1,040.50, due 9th March 2026", schema=Due, **server)
    assert (result.status, result.usage.calls) == ("ok", 2)
    assert result.answer == Due(total=Decimal("1040.50"), due=date(2026, 3, 9))
    assert "grand total" in str(requests[1]["messages"][-1])
    assert schema_of(requests[0])["properties"] == {"total": {"type": "string"}, "due": {"type": "string"}}


async def test_a_list_is_a_schema():
    lines = [{"count": 2, "price": "4.00", "amount": "8.00"}, {"count": 3, "price": "3", "amount": "9"}]
    with recording(lambda schema: dict.fromkeys(schema["properties"], lines)) as (server, _):
        result = await kitcore.read(PAGE, schema=list[Line], **server)
    assert [type(line) for line in result.answer] == [Line, Line] and result.evidence["0.amount"].text == "8.00"
    assert doubts(result) == [("1.count", "not_on_page"), ("1.price", "not_on_page")]


async def test_a_table_of_texts_is_read_a_row_at_a_time(tmp_path):
    path = tmp_path / "texts.csv"
    path.write_text("Inbox,\nTicket,Message\nT-1,Refund my 12.50\nT-2,Refund my 7.25\n")
    copier = Copier(lambda text: {"total": text.split()[-1]})
    async with kitcore.read_many(path, schema=Bill, model=copier, each_row=True) as results:
        found = {result.source.partition("#")[2]: (result.status, str(result.answer.total)) async for result in results}
    assert found == {"row 3": ("ok", "12.50"), "row 4": ("ok", "7.25")}


async def test_a_frame_gives_a_result_for_each_row():
    frame = pytest.importorskip("polars").DataFrame({"message": ["Refund my 12.50", "Refund my 7.25"]})
    async with kitcore.read_many(frame, schema=Bill, model=Copier(lambda text: {"total": text.split()[-1]})) as results:
        assert sorted([str(result.answer.total) async for result in results]) == ["12.50", "7.25"]


async def test_a_person_may_type_a_value_as_the_page_would_and_is_told_of_a_bad_one():
    record, case = (await read(Copier(WRONG))).record, SchemaCase(Bill)
    mended = changed(record, case.change(record, "total", "RM 9.00") | case.change(record, "paid", ""))
    assert (await kitcore.read(mended, schema=Bill, model=Copier({}))).answer == Bill(total=9, change=1)
    for path, text in [("total", "1.234"), ("total", "much"), ("totl", "9"), ("lines.4.count", "1")]:
        with pytest.raises(kitcore.ConfigError):
            case.change(record, path, text)


async def test_a_bug_in_a_validator_costs_one_page_and_keeps_its_bill():
    class Buggy(BaseModel):
        total: Decimal | None

        @field_validator("total")
        @classmethod
        def positive(cls, total):
            return total if total > 0 else None

    paid = Copier(kitcore.Report({"total": None}, usage=kitcore.Usage(calls=1)))
    result = await read(paid, schema=Buggy)
    assert (result.status, result.usecase, result.usage.calls) == ("failed", "Buggy", 1)
    assert (await read(paid, Copier({"total": "9.00"}), schema=Buggy)).status == "ok"
