"""An endless stream of corpus documents, for timing. As a command it reads so many and prints what that took."""

import itertools
import json
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

import anyio

import corpora
import kitcore


def documents(usecases: Sequence[str] = corpora.USECASES) -> Iterator[str]:
    """The corpora over and over. Each copy has new ids and each passage a new ending, so no reading is reused."""
    pages = []
    for usecase in usecases:
        files = corpora.build(usecase)
        pages += [(files[gold["file"]], gold) for gold in map(json.loads, files[corpora.GOLD].splitlines())]
    serial = itertools.count(1)
    for copy in itertools.count(1):
        for text, gold in pages:
            for passage in dict.fromkeys(reading["text"] for reading in gold["readings"]):
                first, *rest = text.split(passage)
                text = first + "".join(f"{passage} ({next(serial)}){after}" for after in rest)
            yield text.replace(gold["id"], f"{gold['id']}{copy:04}")


async def _read(count: int, state: Path) -> dict[str, float]:
    started = time.perf_counter()
    async with kitcore.read_many(itertools.islice(documents(), count), model="embedded", state=state) as results:
        async for result in results:
            result.raise_for_status()
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return {"seconds": time.perf_counter() - started, "memory": memory}


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        print(json.dumps(anyio.run(_read, int(sys.argv[1]), Path(folder, "state.db"))))
