"""An unchanged file is not read, and gives what reading it would."""

import os
import re
import shutil
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from random import Random

import pytest
from pydantic import BaseModel

import kitcore
from kitcore import History, _inbox, _kit, _setting, _shelf, spool
from kitcore.formats import Loader
from kitcore.store import _seals
from tests.support.store import DATA, Gold, codes, read_all, sql, stored

HEAD = "Arrangement,Run date,Promised amount,Promised by,Credited,Dispute flag,Notes\n"
NOTES = ["", "", "They dispute the invoice.", "Waiting for their purchase order.", "Zebra."]
PAGES = sorted(DATA.glob("option_clock/*.txt"))[:2] + sorted(DATA.glob("interval_gap/SP-000[12]-*.txt"))


@pytest.fixture
def loaded(monkeypatch):
    """The name of each file that is read."""
    names, load = [], Loader.load

    def noting(self, source, name):
        names.append(os.path.basename(name))
        return load(self, source, name)

    monkeypatch.setattr(Loader, "load", noting)
    return names


@pytest.fixture
def inbox(tmp_path):
    (tmp_path / "inbox").mkdir()
    return tmp_path / "inbox"


def promises(path, *rows):
    lines = (f"{id},2026-08-{3 + 7 * week:02},500,2026-07-30,{paid},no,{note}\n" for id, week, paid, note in rows)
    path.write_text(HEAD + "".join(lines))
    return path


def meters(path, day, names, hour=6):
    on = date(2026, 8, day)
    lines = [f"100,NEM12,{on + timedelta(1):%Y%m%d}{hour:02}00,FROM,TO"]
    for name in names:
        lines += [f"200,{name * 10},E1,E1,E1,N1,M1,kWh,30,", f"300,{on:%Y%m%d},{'1.5,' * 48}A,,,,"]
    path.write_text("\n".join([*lines, "900\n"]))


def rewrite(path, old, new):
    """Leaves its size and its time of change as they were."""
    was = path.stat()
    path.write_text(path.read_text().replace(old, new, 1))
    os.utime(path, ns=(was.st_atime_ns, was.st_mtime_ns))


class Desk:
    """One inbox with two stores. Whatever befalls one befalls the other, but only the first may skip files."""

    def __init__(self, rng, inbox, states):
        self.rng, self.inbox, self.states = rng, inbox, states
        self.options = {"model": "embedded", "concurrency": 1}

    def add_promises(self):
        rng = self.rng
        ids = rng.sample(["P1", "P2", "P3", "P4", "p1"], rng.randint(1, 2))
        rows = [(id, rng.randrange(4), rng.choice([0, 0, 100, 500]), rng.choice(NOTES)) for id in ids]
        promises(self.inbox / f"{rng.randrange(99)}.csv", *rows)

    def add_meters(self):
        rng = self.rng
        names = rng.choice(["AB", "AB", "A"])
        meters(self.inbox / f"m{rng.randrange(99)}.csv", rng.randint(1, 5), names, rng.choice([6, 9]))

    def add_page(self):
        shutil.copy(self.rng.choice(PAGES), self.inbox)

    def change_a_file(self):
        path = self.rng.choice(sorted(self.inbox.iterdir()))
        self.rng.choice(
            [
                lambda: rewrite(path, ",500,", ",700,"),
                lambda: rewrite(path, ",2026-07-30,", ",2026-77-30,"),
                lambda: os.utime(path, (1, self.rng.randrange(10**9))),
                lambda: shutil.copy(path, self.inbox / f"copy{self.rng.randrange(9)}{path.suffix}"),
                lambda: path.rename(path.with_name(f"z{path.name}")),
                path.unlink,
            ]
        )()
        self.add_page()

    def change_an_option(self):
        name, values = self.rng.choice(
            [
                ("rulebook", [None, {"ptp_watch": {"large_promise": 100}}]),
                ("model", ["embedded", "none"]),
                ("audit", [None, 0.5]),
                ("as_of", [None, "2027-01-01"]),
                ("usecase", [None, "ptp_watch"]),
                ("defer_reporting", [None, True]),
            ]
        )
        self.options[name] = next(value for value in values if value != self.options.get(name))

    def work_at_the_desk(self):
        pick, act = self.rng.randrange(100), self.rng.randrange(7)
        for state in self.states:
            with History(state) as history, suppress(kitcore.ConfigError, IndexError):
                latest = history.worklist()
                id = latest[pick % len(latest)].id if latest else "none"
                if act == 0:
                    history.correct(id, "AWAITING_PO", author="a")
                elif act == 1:
                    history.undo(history.corrections()[-1].id, author="a")
                elif act == 2:
                    id = history.worklist(waiting=True)[0].id
                    history.settle(id, history.doubts(id)[0].id, way=pick % 2, author="a")
                elif act == 3:
                    history.forget(id)
                elif act == 4:
                    history.prune("2026-08-20")
                elif act == 5:
                    history.recompute({"ptp_watch": {"large_promise": 100}})
                else:
                    history.mark_reported([run for each in latest for run in history.runs(each.id)])

    async def read(self, state):
        """Each entity's results in the order in which they came, and what the store then holds."""
        results = await read_all(self.inbox, state, **self.options)
        results.sort(key=lambda result: (result.id is None, (result.id or result.source).casefold()))
        with History(state) as history:
            results += sorted(history.owed(), key=lambda result: result.source) + history.failures()
        lines = [re.sub(r"reported at \S+", "", result.model_dump_json()) for result in results]
        return lines, stored(state)


@pytest.mark.parametrize("seed", range(int(os.environ.get("KITCORE_TEST_SEEDS", "3"))))
async def test_a_run_that_skips_is_the_run_that_reads(tmp_path, inbox, monkeypatch, loaded, seed):
    rng, reads = Random(seed), Counter()
    desk = Desk(rng, inbox, [tmp_path / "skips.db", tmp_path / "reads.db"])
    arrivals = [desk.add_promises, desk.add_promises, desk.add_meters, desk.add_page]
    changes = [*arrivals, desk.change_a_file, desk.change_a_file, desk.change_an_option, *[desk.work_at_the_desk] * 3]
    for arrive in arrivals:
        arrive()
    for _ in range(16):
        outcomes = []
        for state, skips in zip(desk.states, (True, False), strict=True):
            monkeypatch.setattr(_kit, "is_knowable", lambda *_, skips=skips: skips)
            loaded.clear()
            outcomes.append(await desk.read(state))
            reads[skips] += len(loaded)
        assert outcomes[0] == outcomes[1]
        for change in rng.choices(changes, k=rng.randint(1, 2)):
            change()
    assert reads[True] < reads[False]


async def test_only_what_changed_or_failed_is_read(state, inbox, loaded):
    for name in "abc":
        promises(inbox / f"{name}.csv", (name, 0, 0, ""), (name, 1, 0, ""))
    promises(inbox / "one bad row.csv", ("d", 0, 0, ""), ("e", 0, "much", ""))
    await read_all(inbox, state, model="none")
    rewrite(inbox / "b.csv", ",0,no", ",9,no")
    promises(inbox / "next week.csv", ("a", 2, 0, ""))
    loaded.clear()
    results = await read_all(inbox, state, model="none")
    assert loaded == ["b.csv", "next week.csv", "one bad row.csv"]
    own = [(each.answer.consecutive_broken_runs, each.changed) for each in results if each.id == "a"]
    assert own == [(1, False), (2, False), (3, True)]


async def test_an_unchanged_file_follows_its_rival_as_that_comes_and_goes(state, inbox):
    async def statuses():
        return [each.status for each in await read_all(inbox, state, model="none")]

    promises(inbox / "a.csv", ("a", 0, 0, ""))
    assert await statuses() == ["ok"]
    rival = promises(inbox / "b.csv", ("a", 0, 500, ""))
    assert await statuses() == await statuses() == ["review"] * 2
    rival.unlink()
    assert await statuses() == ["ok"]


async def test_a_skipped_file_still_shows_what_it_owes(state, inbox, loaded):
    for page in DATA.glob("interval_gap/SP-000*.txt"):
        shutil.copy(page, inbox)

    async def owed(**options):
        results = await read_all(inbox, state, model="none", **options)
        return {(each.source, each.changed) for each in results if each.once and not each.already_reported}

    first = await owed(defer_reporting=True)
    loaded.clear()
    assert first and await owed(defer_reporting=True) == first and await owed() == first
    assert not await owed() and not loaded


async def test_a_table_larger_than_every_buffer_is_skipped_whole_or_not_at_all(state, inbox, loaded, monkeypatch):
    for module, name in ((_seals, "_PAGE"), (spool, "IN_MEMORY"), (spool, "CHUNK"), (_shelf, "IN_MEMORY")):
        monkeypatch.setattr(module, name, 4)
    monkeypatch.setattr(_inbox, "SMALL_BYTES", 0)
    promises(inbox / "a.csv", *((f"P{n}", 0, 0, "") for n in range(12)))
    first = {each.source: each.answer for each in await read_all(inbox, state, model="none")}
    for forgotten, reads in ((None, 0), ("P5", 1), ("P11", 1), (None, 0)):
        if forgotten:
            with History(state) as history:
                history.forget(forgotten)
        loaded.clear()
        assert {each.source: each.answer for each in await read_all(inbox, state, model="none")} == first
        assert len(loaded) == reads


async def test_each_thing_that_shapes_an_answer_has_the_file_read_again(tmp_path, inbox, loaded, monkeypatch):
    promises(inbox / "a.csv", ("a", 0, 0, ""))
    examples, rulebook = tmp_path / "examples.jsonl", tmp_path / "rules.toml"
    examples.write_text('{"question": "collector", "text": "one", "label": "AWAITING_PO"}')
    rulebook.write_text('[ptp_watch]\ndate_order = "dmy"')
    options = {"model": "none", "examples": examples, "rulebook": rulebook}

    class NextYear(date):
        @classmethod
        def today(cls):
            return date.today() + timedelta(366)

    for change in (
        lambda: None,
        lambda: rewrite(examples, "one", "two"),
        lambda: rewrite(rulebook, "dmy", "mdy"),
        lambda: options.update(encoding="cp1251"),
        lambda: options.update(as_of="2026-09-01"),
        lambda: options.update(send_contacts=True),
        lambda: options.update(usecase="ptp_watch"),
        lambda: options.update(model="embedded", examples=None),
        lambda: monkeypatch.setattr(_setting, "_installation", lambda: "the next release"),
        lambda: monkeypatch.setattr(_inbox, "date", NextYear),
    ):
        change()
        loaded.clear()
        for concurrency in (1, 2):
            await read_all(inbox, tmp_path / "desk.db", concurrency=concurrency, **options)
        assert loaded == ["a.csv"]


@pytest.mark.parametrize("own", ["usecase", "model"])
async def test_a_users_own_code_may_rest_on_anything_so_nothing_is_skipped(tmp_path, inbox, loaded, own):
    class Own(type(kitcore.load_usecase("ptp_watch"))):
        pass

    promises(inbox / "a.csv", ("a", 0, 0, ""))
    for _ in range(2):
        await read_all(inbox, tmp_path / "desk.db", **{"model": "none"} | {own: Own if own == "usecase" else Gold()})
    assert loaded == ["a.csv"] * 2


async def test_a_model_that_failed_or_was_unsure_is_asked_again(state, inbox, loaded, monkeypatch):
    class Paid(Gold):
        paid, is_down = True, True

        async def read(self, passages):
            if self.is_down:
                raise TimeoutError
            return await super().read(passages)

    monkeypatch.setattr(_kit, "is_knowable", lambda *_: True)
    promises(inbox / "sure.csv", ("a", 0, 0, "AWAITING_PO: their buyer is away"))
    promises(inbox / "unsure.csv", ("b", 0, 0, "Who can say"))
    model = Paid()
    assert [codes(each) for each in await read_all(inbox, state, model=model)] == [["model_failed"]] * 2
    model.is_down = False
    for expected in (["sure.csv", "unsure.csv"], ["unsure.csv"]):
        loaded.clear()
        await read_all(inbox, state, model=model)
        assert loaded == expected


async def test_a_filled_schema_is_skipped_until_its_fields_change(tmp_path, inbox, loaded, monkeypatch):
    class Bill(BaseModel):
        vendor: str

    class Fuller(Bill):
        town: str | None = None

    class Copier:
        async def fill(self, schema, text):
            return {"vendor": "Acme"}

    monkeypatch.setattr(_kit, "is_knowable", lambda *_: True)
    Fuller.__name__ = Bill.__name__
    (inbox / "a.txt").write_text("A bill from Acme.")
    state = tmp_path / "desk.db"
    [first], [second], [third] = [
        await read_all(inbox, state, schema=each, model=Copier()) for each in (Bill, Bill, Fuller)
    ]
    assert second.model_dump() == first.model_dump() | {"changed": False} and isinstance(second.answer, Bill)
    assert isinstance(third.answer, Fuller) and loaded == ["a.txt"] * 2


async def test_a_validator_that_now_raises_costs_one_skipped_file(tmp_path, inbox, monkeypatch):
    banned = set()

    class Bill(BaseModel):
        vendor: str

        def model_post_init(self, _):
            if self.vendor in banned:
                raise LookupError(self.vendor)

    class Copier:
        async def fill(self, schema, text):
            return {"vendor": text}

    monkeypatch.setattr(_kit, "is_knowable", lambda *_: True)
    for vendor in ("Acme", "Bolt"):
        (inbox / f"{vendor}.txt").write_text(vendor)
    await read_all(inbox, tmp_path / "desk.db", schema=Bill, model=Copier())
    banned.add("Acme")
    results = await read_all(inbox, tmp_path / "desk.db", schema=Bill, model=Copier())
    assert sorted(each.status for each in results) == ["failed", "ok"]


async def test_a_failure_under_other_options_is_cleared_though_the_rows_are_sealed(state, inbox):
    promises(inbox / "a.csv", ("a", 0, 0, ""))
    for usecase, failures in ((None, 0), ("option_clock", 1), (None, 0)):
        await read_all(inbox, state, model="none", usecase=usecase)
        assert len(sql(state, "SELECT source FROM failures")) == failures
