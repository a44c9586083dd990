from contextlib import ExitStack

import pytest


@pytest.fixture
def board(tmp_path, monkeypatch):
    """Opens a board with no socket. It reads no prose unless a test names a model."""
    from starlette.testclient import TestClient

    from kitcore.board._app import open_app

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("KITCORE_MODEL", raising=False)
    with ExitStack() as exits:

        def open_board(*paths, results=None, **options):
            app = exits.enter_context(open_app(paths, results, {"model": "none"} | options))
            return TestClient(app, base_url="http://127.0.0.1:8000")

        yield open_board
