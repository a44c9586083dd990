import asyncio
import itertools
from contextlib import ExitStack

import pytest

from tests.support.store import FILES, postgres_schema, read_all, stored


@pytest.fixture(params=["sqlite", "postgres"])
def new_state(request, tmp_path):
    """Makes empty stores of one kind."""
    numbers = itertools.count()
    with ExitStack() as exits:
        if request.param == "sqlite":
            yield lambda: str(tmp_path / f"desk{next(numbers)}.db")
        else:
            yield lambda: exits.enter_context(postgres_schema())


@pytest.fixture
def state(new_state):
    return new_state()


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """What the monitor corpora leave in SQLite when read at once."""
    path = tmp_path_factory.mktemp("clean") / "desk.db"
    asyncio.run(read_all(FILES, path))
    return stored(path)
