"""What the child processes of the store's tests run."""

import asyncio
import os
import resource

import kitcore
from tests.support.store import Gold, promise


def read(*args, **trouble):
    asyncio.run(_read(*args, **trouble))


async def _read(files, state, log, *, stall_after=None, largest_file=None, unprivileged=False):
    with open(log, "w", buffering=1) as out:
        if largest_file:  # writes then fail as they do on a full disk
            resource.setrlimit(resource.RLIMIT_FSIZE, (largest_file, largest_file))
        if unprivileged and os.getuid() == 0:  # root may write anything
            await kitcore.read(promise(1), model=Gold(), state=log.with_suffix(".db"))  # imports, while it still can
            os.setuid(65534)
        try:
            async with kitcore.read_many(files, state=state, model=Gold(), concurrency=4) as results:
                done = 0
                async for result in results:
                    new = result.once and not result.already_reported
                    print("issue" if new else "result", result.id, result.source, file=out)
                    if (done := done + 1) == stall_after:
                        await asyncio.sleep(600)
        except kitcore.StoreError as error:
            print("StoreError", error, file=out)
