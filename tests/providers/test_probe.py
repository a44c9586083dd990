"""`kitcore probe`, and the same checks on a real model that the user supplies."""

import os
import subprocess
import sys

import pytest

from benchmarks.fake import KEY
from kitcore.cli import main
from tests.providers.test_odds import keyed
from tests.providers.vendors import Error, Says

PAGE = '{"supplier": "Harbour Tools", "boxes": 14}'


@pytest.fixture
def probe(vendor, capsys, monkeypatch, short_pauses):
    def probe(name="openai/gpt-6-luna"):
        monkeypatch.setenv("OPENAI_API_KEY", KEY)
        with pytest.raises(SystemExit) as stopped:
            main(["probe", "--model", name, "--api-base", vendor.url, "--attempts", "2"])
        lines = capsys.readouterr().out.splitlines()[1:]
        return stopped.value.code, {line[9:26].strip(): (line[2:7].strip(), line[28:]) for line in lines}

    return probe


def test_one_call_of_each_kind_shows_all_that_works(vendor, probe):
    vendor.script = [keyed({"refund": 0.95}), Says(PAGE)]
    status, checks = probe()
    assert (status, len(vendor.bodies), {mark for mark, _ in checks.values()}) == (0, 2, {"works"})
    assert list(checks) == ["key", "labels", "schema", "usage", "price", "latency", "log probabilities"]
    assert checks["schema"][1] == "Mode json_schema. The answer was right."
    assert "0.950" in checks["log probabilities"][1]


def test_what_a_model_lacks_is_a_note(vendor, probe):
    refusal = Error(400, {"error": {"message": "response_format is not supported."}})
    vendor.script = [refusal, Says(usage=None), Says(PAGE.replace("14", "41"), usage=None)]
    status, checks = probe("openai/gpt-4o-mini")
    notes = [name for name, (mark, _) in checks.items() if mark == "note"]
    assert (status, notes) == (0, ["model", "usage", "price", "log probabilities"])
    assert checks["labels"][1].startswith("Mode tools, on attempt 2 (after: rejected).")
    assert "wrong" in checks["schema"][1]


def test_a_refused_key_fails_and_is_not_shown(vendor, probe):
    vendor.script = [Error(401, {"error": {"message": f"Incorrect API key provided: {KEY}"}})]
    status, checks = probe()
    assert (status, list(checks), checks["key"][0], KEY in str(checks)) == (1, ["key"], "FAILS", False)


def test_a_server_that_is_down_fails_both_calls(vendor, probe):
    vendor.script = lambda _: Error(503, {"error": {"message": "Down."}})
    status, checks = probe()
    assert (status, [mark for mark, _ in checks.values()]) == (1, ["note", "FAILS", "FAILS"])


@pytest.mark.live
@pytest.mark.skipif("KITCORE_TEST_MODEL" not in os.environ, reason="KITCORE_TEST_MODEL names no model")
def test_the_users_own_model(users_environment):
    """In a process of its own, since this one has neither keys nor a network."""
    command = [sys.executable, "-m", "kitcore", "probe", "--model", os.environ["KITCORE_TEST_MODEL"]]
    if "KITCORE_TEST_API_BASE" in users_environment:
        command += ["--api-base", users_environment["KITCORE_TEST_API_BASE"]]
    done = subprocess.run(command, env=users_environment, capture_output=True, text=True, check=False)
    print(done.stdout)
    assert (done.returncode, "works  key" in done.stdout) == (0, True), done.stdout + done.stderr
