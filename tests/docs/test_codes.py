"""The table of codes is whole, has nothing dead, and is what the manual shows."""

import ast
import re
from pathlib import Path

from kitcore.cli._codes import advice_by_topic

ROOT = Path(__file__).parents[2]
TAKE_A_CODE = {"Doubt", "Notice", "Alternative", "Finding"}


def nodes(trees, kind):
    return [node for tree in trees for node in ast.walk(tree) if isinstance(node, kind)]


def callee(call):
    return getattr(call.func, "attr", None) or getattr(call.func, "id", None)


def is_a_message(node):
    last = node.values[-1] if isinstance(node, ast.JoinedStr) else node
    return isinstance(last, ast.Constant) and str(last.value).endswith(".") and " " in ast.unparse(node)


def code_arguments(trees):
    """Of the classes that hold a code, and of each function that hands its own `code` on to one."""
    takers = set(TAKE_A_CODE)
    for function in nodes(trees, ast.FunctionDef):
        first = [each.arg for each in function.args.args if each.arg != "self"][:1]
        if first == ["code"] and TAKE_A_CODE.intersection(map(callee, nodes([function], ast.Call))):
            takers.add(function.name)
    for call in nodes(trees, ast.Call):
        if callee(call) in takers:
            yield from [each.value for each in call.keywords if each.arg == "code"] or call.args[:1]


def paired_with_a_message(trees):
    """As in `yield "late_act", "It was late."`, which the caller turns into a doubt."""
    for pair in nodes(trees, ast.Tuple):
        if len(pair.elts) > 1 and is_a_message(pair.elts[-1]):
            yield pair.elts[-2]


def codes_in(sources):
    trees = [ast.parse(source) for source in sources]
    constants = {}
    for statement in (each for tree in trees for each in tree.body if isinstance(each, ast.Assign)):
        constants.setdefault(ast.unparse(statement.targets[0]), []).append(statement.value)

    def values(node):
        if isinstance(node, ast.IfExp):
            return values(node.body) | values(node.orelse)
        found = constants.get(node.id, []) if isinstance(node, ast.Name) else [node]
        return {each.value for each in found if isinstance(each, ast.Constant) and isinstance(each.value, str)}

    given = {code for node in code_arguments(trees) for code in values(node)}
    paired = {code for node in paired_with_a_message(trees) for code in values(node)}
    return given | {code for code in paired if re.fullmatch(r"[a-z_]+", code)}


def test_each_way_of_raising_a_code_is_found():
    source = """
NAMED = "named"
def note(self, code, message): Notice(code=code, message=message)
def rules():
    Doubt(code="keyword", reason="x"), Finding("this" if x else "that", "x"), Notice(code=NAMED)
    self.note("handed_on", "x")
    Fault("not_ours", "A failed request.")
    yield "in_a_pair", f"It is {x}."
"""
    assert codes_in([source]) == {"named", "keyword", "this", "that", "handed_on", "in_a_pair"}


def test_the_table_has_each_code_of_the_source_once_and_no_other():
    files = [file for folder in ("kitcore", "providers", "usecases") for file in (ROOT / folder).rglob("*.py")]
    raised = codes_in(file.read_text(encoding="utf-8") for file in files)
    listed = [code for entries in advice_by_topic().values() for code in entries]
    assert sorted(listed) == sorted(raised), "Edit kitcore/cli/codes.toml."


def test_the_page_is_not_stale(cli):
    page = (ROOT / "docs" / "codes.md").read_text(encoding="utf-8")
    assert cli("codes", "--markdown").out == page, "Run `kitcore codes --markdown > docs/codes.md`."


def test_one_code_is_explained_and_an_unknown_one_is_refused(cli):
    said = cli("codes", "unknown_threshold").words
    assert "large_promise_in" in said and "late_act" not in said
    assert "late_act" in cli("codes").words
    assert cli("codes", "nonsense").code == 2
