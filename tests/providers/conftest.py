import anyio
import pytest
from tenacity import wait_fixed

import kitcore
from benchmarks.fake import marker, new_tag, tickets
from tests.providers import vendors


class Desk:
    """Reads documents through the fake provider, under a tag that no other test has."""

    def __init__(self, provider):
        self.provider, self.tag = provider, new_tag()

    def text(self, n="", **orders):
        return f"The parcel came late. {marker(tag=f'{self.tag}{n}', **orders)}"

    def documents(self, count, kind="usecase", **orders):
        return [tickets.document(kind, self.text(f"-{n}", **orders)) for n in range(count)]

    def options(self, kind="usecase", **options):
        return tickets.KINDS[kind] | {"model": self.provider.model()} | options

    async def read(self, kind="usecase", orders=None, **options):
        return await kitcore.read(tickets.document(kind, self.text(**orders or {})), **self.options(kind, **options))

    async def read_all(self, documents, kind="usecase", **options):
        """The results, and the error that stopped the run, if one did."""
        results = []
        try:
            async with kitcore.read_many(documents, **self.options(kind, **options)) as stream:
                async for result in stream:
                    results.append(result)
        except kitcore.KitError as error:
            return results, error
        return results, None

    @property
    def log(self):
        return self.provider.log(self.tag)

    async def ends(self):
        """How each request ended, once the server has noticed."""
        with anyio.fail_after(5):
            while "open" in (ends := [entry["end"] for entry in self.log]):
                await anyio.sleep(0.02)
        return ends


@pytest.fixture
def desk(provider):
    return Desk(provider)


@pytest.fixture
def short_pauses(monkeypatch):
    monkeypatch.setattr("kitcore.providers.llm.call.BACKOFF", wait_fixed(0.005))
    monkeypatch.setattr("kitcore.providers.llm.flow.SHORTEST_PAUSE", 0.005)


@pytest.fixture
def vendor(monkeypatch):
    with vendors.serving() as running:
        # Where litellm is given no address, it would ask whatever listens on Ollama's usual port.
        monkeypatch.setenv("OLLAMA_API_BASE", running.url)
        yield running
