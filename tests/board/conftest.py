import shutil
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


@pytest.fixture(scope="module")
def browser(desk):
    """Each module of browser tests has a `desk`, whose first item is its board's address."""
    from playwright import sync_api

    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if not chromium:
        pytest.skip("needs chromium on PATH")
    with sync_api.sync_playwright() as driver:
        sync_api.expect.set_options(timeout=30_000)
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-background-networking"])


@pytest.fixture
def page(browser, desk):
    """Fails the test on any script error or anything that the content security policy blocks."""
    page, trouble = browser.new_page(base_url=desk[0]), []
    page.on("pageerror", trouble.append)
    # A press that is refused has the status 409, which the page words for itself.
    page.on("console", lambda said: said.type == "error" and "409" not in said.text and trouble.append(said.text))
    yield page
    page.close()
    assert not trouble
