"""What a type checker must see in a program that uses kitcore. It is checked, and never run."""

from typing import Any, assert_type

from pydantic import BaseModel

import kitcore


class Invoice(BaseModel):
    number: str


async def program() -> None:
    assert_type((await kitcore.read("text", schema=Invoice)).answer, Invoice | None)
    assert_type((await kitcore.read(b"upload", schema=list[Invoice])).answer, list[Invoice] | None)
    assert_type((await kitcore.read({"id": 1})).answer, Any | None)
    async with kitcore.Kit(schema=Invoice) as kit:
        assert_type((await kit.read("text")).raise_for_status(), kitcore.Result[Invoice])
    async with kitcore.read_many(["text"], schema=Invoice) as results:
        async for result in results:
            assert_type(result.answer, Invoice | None)
