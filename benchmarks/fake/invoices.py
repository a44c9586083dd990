"""Numbered invoices. The provider knows each one's values, and every value is on its page."""

from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from pydantic import BaseModel

from . import marker

_VENDORS = ("Alderwisp Joinery", "Inkwater Print", "Mossgarth Haulage", "Quillmarsh Foods")
_ITEMS = ("Oak shelving", "Site survey", "Delivery", "Hinges, brass", "Varnish, 5 litres", "Fitting", "Skip hire")


class Line(BaseModel):
    item: str
    amount: Decimal


class Invoice(BaseModel):
    vendor: str
    number: str
    issued: date
    lines: list[Line]
    total: Decimal


def _invoice(number: int) -> Invoice:
    rng = Random(number)
    lines = [Line(item=item, amount=Decimal(rng.randrange(500, 200_000)).scaleb(-2)) for item in rng.sample(_ITEMS, 3)]
    issued = date(2026, 1, 1) + timedelta(rng.randrange(365))
    total = sum((line.amount for line in lines), Decimal())
    return Invoice(vendor=rng.choice(_VENDORS), number=f"INV-{1000 + number}", issued=issued, lines=lines, total=total)


def values(number: int) -> dict[str, Any]:
    return _invoice(number).model_dump(mode="json")


def page(number: int) -> str:
    invoice = _invoice(number)
    lines = [invoice.vendor, f"Invoice {invoice.number}", f"Issued {invoice.issued:%d %B %Y}", ""]
    lines += [f"{line.item:<24}{line.amount:>10,}" for line in invoice.lines]
    lines += [f"{'Total':<24}{invoice.total:>10,}", "", "Payment is due in thirty days. Thank you for your order."]
    return "\n".join([*lines, marker(invoice=number)])
