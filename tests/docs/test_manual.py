"""The manual's own code blocks, run as a reader would run them."""

import os
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import kitcore
from kitcore._options import Options
from tests.support.desk import promise, read_all
from tests.support.recorder import recording

ROOT = Path(__file__).parents[2]
PAGES = ["README.md", "CHANGELOG.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]
TUTORIAL = "docs/usecases.md"


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL)


def check_session(cli, session):
    del os.environ["KITCORE_MODEL"]
    command, _, shown = session.partition("\n")
    assert cli(*shlex.split(command)[2:]).words == " ".join(shown.split())


def test_the_readmes_first_screen_prints_what_it_shows(cli):
    Path("promises.csv").write_text(blocks("README.md", "csv")[0])
    check_session(cli, blocks("README.md", "console")[0])


def test_the_readmes_schema_prints_what_it_shows(capsys):
    """A local server plays the hosted model, and copies the page faithfully."""
    [code], [shown] = blocks("README.md", "python"), blocks("README.md", "text")
    lines = [{"item": "Drill", "amount": "£420.00"}, {"item": "Bits", "amount": "£35.50"}]
    with recording(lambda _: {"vendor": "Example Tools Ltd", "lines": lines, "total": "£465.50"}) as (server, _):
        model = f"kitcore.Model({server.pop('model')!r}, **{server!r})"
        exec(code.replace('"anthropic/claude-haiku-4-5"', model), {"__name__": __name__})
    assert capsys.readouterr().out == shown


def test_the_apis_example_prints_what_it_shows(capsys):
    del os.environ["KITCORE_MODEL"]
    Path("promises.csv").write_text(blocks("README.md", "csv")[0])
    exec(blocks("docs/api.md", "python")[0], {})
    assert sorted(capsys.readouterr().out.splitlines()) == blocks("docs/api.md", "text")[0].splitlines()


def test_the_tutorial_prints_what_it_shows(cli):
    Path("tickets.csv").write_text(blocks(TUTORIAL, "csv")[0])
    Path("repairs.py").write_text("\n".join(blocks(TUTORIAL, "python")[:3]))
    check_session(cli, blocks(TUTORIAL, "console")[0])


def test_the_tutorials_labelled_folder_can_be_scored(cli):
    """The page's own figures need the encoder's download, so this scores the neutral label: right on half."""
    Path("repairs.py").write_text("\n".join(blocks(TUTORIAL, "python")[:3]))
    exec(blocks("docs/evaluate.md", "python")[0], {})
    assert "Wholly right 20 of 40" in cli("eval", "labelled", "--usecase", "repairs.py").words


def test_the_monitor_of_the_reference_counts_and_notices_a_gap(cli):
    Path("repairs.py").write_text("\n".join(blocks(TUTORIAL, "python")))
    seen = []
    for day in (6, 7, 10):
        Path("t.txt").write_text(f"Ticket: T-3\nOpened: 2026-03-02\nChecked on: 2026-05-{day:02}\n")
        [row] = cli("read", "t.txt", "--usecase", "repairs.py", "--state", "s.db", "--format", "jsonl").rows
        seen.append((row["answer"]["times_overdue"], row["status"]))
    assert seen == [(1, "ok"), (2, "ok"), (3, "review")]
    assert "T-3" in cli("history", "--state", "s.db", "--as-of", "2026-05-20").out


async def test_the_subclass_of_a_built_in_use_case_changes_only_its_own_rule(tmp_path):
    [source] = blocks(TUTORIAL, "py")
    (tmp_path / "key_accounts.py").write_text(source)
    runs = [promise(run) for run in (1, 2, 3)]
    _, second, third = await read_all(runs, usecase=tmp_path / "key_accounts.py")
    assert second.action.startswith("Hand to the account manager") and third.action.startswith("Ask the sales director")
    others = await read_all(runs, usecase=tmp_path / "key_accounts.py", rulebook={"key_ids": []})
    assert others[-1].action.startswith("Review for a credit hold")


def test_an_export_is_mapped_as_the_page_says(cli):
    rows = ["ID,Term,DETAIL_CODE,BALANCE,Status,Hold type", "A1,202610,PELL,-500.00,O,X", "A1,202530,OLD,-9.00,O,"]
    Path("ledger.csv").write_text("\n".join(rows))
    inspect, read = (shlex.split(line)[1:] for line in blocks("docs/formats.md", "sh")[0].splitlines())
    assert cli(*inspect).code == 0 and "credit_refund" in tomllib.loads(Path("ledger.toml").read_text())
    Path("ledger.toml").write_text(blocks("docs/formats.md", "toml")[0])
    [row] = cli(*read, "--format", "jsonl").rows
    assert (row["status"], list(row["answer"]["lines"])) == ("ok", ["PELL"])


@pytest.mark.parametrize(("number", "action"), [(0, "Review for a credit hold"), (1, "Instruct the solicitors")])
def test_each_rulebook_of_the_rules_page_works(cli, number, action):
    Path("rules.toml").write_text(blocks("docs/rules.md", "toml")[number])
    shutil.copytree(kitcore.load_usecase("ptp_watch").folder / "sample", "inbox")
    assert action in cli("read", "inbox", "--rulebook", "rules.toml").words


def test_each_option_and_each_field_of_a_result_is_described():
    named = set(re.findall(r"`(\w+)`", text_of("docs/api.md")))
    assert {*Options.__annotations__, *kitcore.Result.model_fields} - named == set()


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        path = (ROOT / page).parent / target if target else ROOT / page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text(encoding="utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_each_file_that_the_architecture_names_exists():
    paths = re.findall(r"`((?:kitcore|providers|usecases)/[\w/.]+)`", text_of("docs/architecture.md"))
    assert len(paths) > 10
    assert [path for path in paths if not (ROOT / path.replace("NAME", "ptp_watch")).exists()] == []
