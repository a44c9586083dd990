"""A litellm model as a `Reader` of passages and as a reader of whole pages, behind the reply cache."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from pydantic import BaseModel, ValidationError

from kitcore.types import NO_USAGE, DocumentError, KitError, Model, Notice, Passage, Reading, Report, TooLong

from ..profiles import Profile
from .cache import Cache, Stored, fingerprint
from .call import Asker, Call
from .faults import Remedy
from .odds import odds_of, reading_of
from .prompt import for_page, for_passages, prefix


class ModelReader:
    paid = True

    def __init__(self, model: Model, profile: Profile, asker: Asker, cache: Cache) -> None:
        self.name = model.name
        self.weak = profile.weak
        self._profile = profile
        self._asker = asker
        self._cache = cache
        shaping = profile.model_dump(include={"passages_per_call", "modes", "reasoning"})
        self._identity = fingerprint(model.name, model.api_base, dict(model.params), shaping)

    async def read(self, passages: Sequence[Passage]) -> Report[list[Reading]]:
        keys = [self._key(passage) if self._cache else str(i) for i, passage in enumerate(passages)]
        readings = {key: reading_of(*stored) for key, stored in (await self._cache.get(keys)).items()}
        todo = [(key, passage) for key, passage in zip(keys, passages, strict=True) if key not in readings]
        size = self._profile.passages_per_call
        if size == 1:  # a server reuses its work on a prefix only while that prefix is recent
            todo.sort(key=lambda pair: pair[1].question.name)

        usage = NO_USAGE
        warnings: list[Notice] = []
        for start in range(0, len(todo), size):
            group = dict(todo[start : start + size])
            try:
                call = await self._asker.ask(for_passages(list(group.values()), self._profile))
            except KitError as error:
                error.usage += usage
                raise
            usage += call.usage
            warnings += call.warnings
            readings |= await self._readings(call, list(group), warnings)
            if call.fault and call.fault.remedy is Remedy.WAIT:  # the rest would only wait out the same trouble
                readings |= {key: Reading(error=call.fault.detail) for key, _ in todo[start + size :]}
                break
        return Report([readings[key] for key in keys], usage=usage, warnings=warnings)

    def _key(self, passage: Passage) -> str:
        fixed = prefix((passage.question,), self._profile.examples, self._profile.bare_label)
        return fingerprint(self._identity, fixed.hash, passage.subject, passage.text)

    async def _readings(self, call: Call, keys: list[str], warnings: list[Notice]) -> dict[str, Reading]:
        if call.fault:
            return dict.fromkeys(keys, Reading() if call.fault.code == "dry_run" else Reading(error=call.fault.detail))
        labels = call.value.model_dump()
        odds = odds_of(call.logprobs, call.prompt.shape, labels)
        answers = {key: Stored(labels[str(n)], odds.get(str(n))) for n, key in enumerate(keys, 1)}
        if call.cut:
            why = f"{self.name} is not trusted: {call.cut}. Raise its context length."
            warnings.append(Notice(code="prompt_cut", message=why))
            return {key: Reading(label=answer.reply, sure=False, error=why) for key, answer in answers.items()}
        await self._cache.put(answers)
        return {key: reading_of(*answer) for key, answer in answers.items()}

    async def fill(self, schema: type[BaseModel], text: str) -> Report[BaseModel]:
        prompt = for_page(schema, text, self._profile)
        key = fingerprint(self._identity, prompt.prefix.hash, text)
        keys = [key]
        if self._cache and prompt.shape.original:  # kitcore 0.1 asked for the user's class as it is
            keys.append(
                fingerprint(self._identity, for_page(prompt.shape.original, text, self._profile).prefix.hash, text)
            )
        cached = await self._cache.get(keys)
        for stored in filter(None, map(cached.get, keys)):
            with suppress(ValidationError):  # the schema's validators may have changed since
                return Report(schema.model_validate_json(stored.reply))

        call = await self._asker.ask(prompt)
        if call.fault is None:
            await self._cache.put({key: Stored(call.answer)})
            return Report(call.value.filled, usage=call.usage, warnings=call.warnings)
        if call.fault.code == "dry_run":
            warning = Notice(code="dry_run", message="The page was not sent.")
            raise DocumentError("was not sent, since this is a dry run", warnings=[warning])
        kind = TooLong if call.fault.code in ("too_long", "truncated") else DocumentError
        raise kind(call.fault.detail, usage=call.usage, warnings=call.warnings)
