"""Stock instructor on receipts, with constrained decoding. Amounts are floats, since "RM9.00" fails a Decimal."""

import datetime
import os
from typing import Any

from pydantic import BaseModel, Field

os.environ.setdefault("LITELLM_OFFLINE_MODE", "true")
os.environ.setdefault("LITELLM_MODE", "PRODUCTION")


class Receipt(BaseModel):
    """A till receipt. Its dates have the day before the month."""

    date: datetime.date
    total: float = Field(description="The final amount to pay, after tax and rounding.")
    tendered: float | None = Field(description="The cash or card amount that the customer handed over.")
    change: float | None = Field(description="The change given back.")


async def read(text: str, model: str, api_base: str | None) -> Receipt | None:
    """`None` if instructor gives up."""
    import instructor
    import litellm
    from instructor.core import InstructorRetryException

    client: Any = instructor.from_litellm(litellm.acompletion, instructor.Mode.JSON_SCHEMA)
    schema = Receipt.model_json_schema()
    messages = [
        # A local server only constrains the reply with the schema, so the model is shown it too.
        {"role": "system", "content": f"Extract the receipt as JSON that fits this schema: {schema}"},
        {"role": "user", "content": text},
    ]
    settings = {"model": model, "api_base": api_base, "temperature": 0, "max_tokens": 256, "timeout": 3600}
    try:
        receipt: Receipt = await client.create(messages=messages, response_model=Receipt, **settings)
    except InstructorRetryException:
        return None
    return receipt
