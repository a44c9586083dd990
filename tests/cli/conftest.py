import json
import os
from types import SimpleNamespace

import pytest

import kitcore
from kitcore.cli import main
from tests.support.invoices import loopback_model

DESK = """
from decimal import Decimal
from pydantic import BaseModel
from kitcore import Decision, Passage, Question, Record, UseCase

MOOD = Question("mood", "Is the customer cross?", labels={"cross": "cross", "calm": "calm"}, neutral="calm")

class Slip(Record):
    balance: Decimal
    note: str = ""

class Answer(BaseModel):
    balance: Decimal
    cross: bool
    echo: str

class Desk(UseCase):
    name, record, answer, questions = "desk", Slip, Answer, (MOOD,)

    def ask(self, record):
        return [Passage(MOOD, record.note)] if record.note else []

    def decide(self, record, labels, rulebook, carried):
        HOOK
        answer = Answer(balance=record.balance, cross=labels.get(MOOD) == "cross", echo=record.note)
        return Decision(answer, action=record.note, urgency=3 if record.balance < 0 else 0)

usecase = Desk()
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    before = dict(os.environ)
    os.environ.update(KITCORE_MODEL="none", COLUMNS="80")
    os.environ.pop("FORCE_COLOR", None)
    yield
    os.environ.clear()  # the command loads .env into it
    os.environ.update(before)


@pytest.fixture
def cli(capsys):
    def run(*args):
        with pytest.raises(SystemExit) as stop:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        rows = [json.loads(line) for line in out.splitlines()] if "jsonl" in args else None
        return SimpleNamespace(code=stop.value.code, out=out, err=err, words=" ".join(out.split()), rows=rows)

    return run


@pytest.fixture
def sample():
    return lambda name: kitcore.load_usecase(name).folder / "sample"


@pytest.fixture
def desk(tmp_path):
    """Writes a small use case and its slips, and gives the arguments that read them."""

    def write(*slips, hook="pass"):
        (tmp_path / "desk.py").write_text(DESK.replace("HOOK", hook))
        rows = [{"id": id, "balance": balance, "note": note} for id, balance, note in slips]
        (tmp_path / "slips.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
        return "read", "slips.jsonl", "--usecase", "desk.py"

    return write


@pytest.fixture
def provider():
    """A loopback server that calls every note cross, for 100 tokens in and 10 out."""
    os.environ["OPENAI_API_KEY"] = "made-up-key-for-tests"
    with loopback_model({"1": "cross"}) as model:
        yield model
