"""A litellm model as a `Reader` of passages and as a reader of whole pages, behind the reply cache."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from kitcore.types import DocumentError, Doubt, KitError, Notice, Passage, Reading, Report, TooLong

from .cache import Cache, fingerprint
from .call import Call, Caller
from .faults import Fault, Remedy
from .prompt import Prompt, for_page, for_passages, prefix
from .tally import Tally, current

T = TypeVar("T")


class ModelReader:
    paid = True

    def __init__(self, caller: Caller, cache: Cache, dry_run: Callable[[dict[str, Any]], None] | None) -> None:
        self._caller, self._cache, self._dry_run = caller, cache, dry_run
        model, self._profile = caller.model, caller.profile
        self.name, self.weak = model.name, self._profile.weak
        shaping = self._profile.model_dump(include={"passages_per_call", "modes", "reasoning"})
        self._identity = fingerprint(model.name, model.api_base, dict(model.params), shaping)

    async def read(self, passages: Sequence[Passage]) -> Report[list[Reading]]:
        return await _tallied(self._read(passages))

    async def _read(self, passages: Sequence[Passage]) -> list[Reading]:
        keys = [self._key(passage) if self._cache else str(i) for i, passage in enumerate(passages)]
        readings = {key: Reading(label=label) for key, label in (await self._cache.get(keys)).items()}
        todo = [pair for pair in zip(keys, passages, strict=True) if pair[0] not in readings]
        size, failed = self._profile.passages_per_call, None
        if size == 1:  # a server reuses its work on a prefix only while that prefix is recent
            todo.sort(key=lambda pair: pair[1].question.name)
        for start in range(0, len(todo), size):
            batch = dict(todo[start : start + size])
            try:
                readings |= dict.fromkeys(batch, failed) if failed else await self._read_batch(batch)
            except Fault as fault:
                readings |= dict.fromkeys(batch, Reading(error=fault.detail))
                # The rest of the document would only wait out the same trouble.
                failed = Reading(error=fault.detail) if fault.remedy is Remedy.WAIT else None
        return [readings[key] for key in keys]

    def _key(self, passage: Passage) -> str:
        fixed = prefix((passage.question,), self._profile.examples, self._profile.bare_label)
        return fingerprint(self._identity, fixed.hash, passage.subject, passage.text)

    async def _read_batch(self, batch: dict[str, Passage]) -> dict[str, Reading]:
        if (call := await self._call(for_passages(list(batch.values()), self._profile))) is None:
            return dict.fromkeys(batch, Reading())
        labels = {key: getattr(call.value, str(n)) for n, key in enumerate(batch, 1)}
        if call.doubt:
            return {key: Reading(label=label, sure=False, error=call.doubt) for key, label in labels.items()}
        await self._cache.put(labels)
        return {key: Reading(label=label) for key, label in labels.items()}

    async def _call(self, prompt: Prompt) -> Call | None:
        if self._dry_run:
            self._dry_run(await self._caller.preview(prompt))
            return None
        call = await self._caller.call(prompt)
        if call.doubt:
            current.get().warnings.append(Notice(code="prompt_cut", message=call.doubt))
        return call

    async def fill(self, schema: type[BaseModel], text: str) -> Report[BaseModel]:
        return await _tallied(self._fill(schema, text))

    async def _fill(self, schema: type[BaseModel], text: str) -> BaseModel:
        prompt = for_page(schema, text, self._profile)
        key = fingerprint(self._identity, prompt.prefix.hash, text)
        # The schema's validators may have changed since a reply was cached.
        with suppress(KeyError, ValidationError):
            return schema.model_validate_json((await self._cache.get([key]))[key])
        try:
            call = await self._call(prompt)
        except Fault as fault:
            raise (TooLong if fault.code == "too_long" else DocumentError)(fault.detail) from None
        if call is None:
            current.get().warnings.append(Notice(code="dry_run", message="The page was not sent."))
            raise DocumentError("was not sent, since this is a dry run")
        if call.doubt:
            current.get().doubts.append(Doubt(reason=call.doubt, code="prompt_cut"))
        else:
            await self._cache.put({key: call.answer})
        # instructor's instance is of a subclass that can be neither pickled nor compared.
        return schema.model_validate_json(call.answer)


async def _tallied(work: Awaitable[T]) -> Report[T]:
    tally = Tally()
    token = current.set(tally)
    try:
        return Report(await work, usage=tally.usage, doubts=tally.doubts, warnings=tally.warnings)
    except KitError as error:
        error.usage, error.warnings = tally.usage, tally.warnings
        raise
    finally:
        current.reset(token)
