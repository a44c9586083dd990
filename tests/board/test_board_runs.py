import gzip
import json
import re

from tests.support.board import MARKUP, sample


def span(stage, ms, **more):
    line = {"v": 1, "run_id": "r", "doc_id": "1", "start": "2026-01-01T00:00:00Z", "outcome": "ok"}
    return json.dumps(line | {"stage": stage, "duration_ms": ms} | more) + "\n"


TOKENS = {"gen_ai.usage.input_tokens": 1200, "gen_ai.usage.output_tokens": 30}
TRACE = span("attempt", 500, start="2026-01-01T00:00:00.5Z", cost="0.0125", **TOKENS) + span("document", 1000)


def record(tmp_path, name, answers):
    folder = tmp_path / "results" / "runs" / name
    (folder / "traces").mkdir(parents=True)
    figures = {"documents": {"n": answers.count("live"), "of": len(answers), "low": 0, "high": 1}}
    part = {"corpus_hash": "c", "figures": figures, "usage": {"calls": 1, "cost": None, "p50_ms": 1000}}
    (folder / "run.json").write_text(json.dumps({"v": 1, "name": name, "settings": {}, "usecases": {"options": part}}))
    common = {"usecase": "options", "status": "ok", "gold": {"state": "live"}}
    rows = (common | {"file": f"doc{n}", "answer": {"state": a}, "correct": a == "live"} for n, a in enumerate(answers))
    (folder / "documents.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (folder / "traces" / "options.jsonl.gz").write_bytes(gzip.compress(TRACE.encode()))
    return folder


def test_arms_stand_side_by_side_down_to_the_documents_that_differ(board, tmp_path):
    record(tmp_path, "one", ["live", "live"])
    record(tmp_path, "two", ["live", MARKUP])
    (record(tmp_path, "newer", []) / "run.json").write_text('{"v": 2}')
    client = board(sample("option_clock", "OPT-101.txt"))
    page = client.get("/runs").text
    assert "100.0%" in page and "50.0%" in page and "<td>unknown</td>" in page and "left out: newer" in page
    page = client.get("/runs?a=one&b=two").text
    assert "differ on 1 of the 2" in page and "doc1" in page and "doc0" not in page and "<img" not in page
    assert "$0.0125" in client.get("/trace?name=one/options").text
    assert client.get("/runs?a=one&b=../runs/two").status_code == 404
    assert client.get("/trace?name=results/runs/one/traces/options.jsonl.gz").status_code == 404


def test_a_document_that_differs_leads_to_its_text_and_readings(board, tmp_path):
    probe = record(tmp_path, "a-probe", ["live"]) / "run.json"
    probe.write_text(probe.read_text().replace('"settings": {}', '"settings": {"probe": "injection"}'))
    record(tmp_path, "one", ["live"])
    rows = record(tmp_path, "two", ["lapsed"]) / "documents.jsonl"
    misread = {"question": "payment", "text": "It bounced.", "label": "paid", "sure": True, "expected": "not_paid"}
    rows.write_text(json.dumps(json.loads(rows.read_text()) | {"misread": [misread]}))
    (corpus := tmp_path / "corpora" / "data" / "options").mkdir(parents=True)
    (corpus / "doc0").write_text("The whole register.")
    client = board(sample("option_clock", "OPT-101.txt"))
    assert re.findall(r'value="([\w-]+)" selected', client.get("/runs").text) == ["one", "two"]
    link = re.search(r'href="(/runs/document[^"]+)', client.get("/runs?a=one&b=two").text)[1]
    page = client.get(link.replace("&amp;", "&")).text
    assert "The whole register." in page and "It bounced." in page and "not paid" in page
    assert client.get("/runs/document?a=one&b=two&usecase=options&file=../gold.jsonl").status_code == 404


def test_a_recorded_document_is_shown_in_the_encoding_that_was_named(board, tmp_path):
    record(tmp_path, "one", ["live"])
    record(tmp_path, "two", ["lapsed"])
    (corpus := tmp_path / "corpora" / "data" / "options").mkdir(parents=True)
    (corpus / "doc0").write_bytes("The fee is Ł5.".encode("cp1250"))
    link = "/runs/document?a=one&b=two&usecase=options&file=doc0"
    assert "The fee is £5." in board().get(link).text
    assert "The fee is Ł5." in board(encoding="cp1250").get(link).text


def test_a_replayed_run_shows_the_times_that_were_recorded(board, tmp_path):
    replayed = span("attempt", 1, replayed=True, recorded_ms=4000) + span("read", 2) + span("document", 3)
    (tmp_path / "run.jsonl").write_text(replayed)
    page = board(trace="run.jsonl").get("/trace?name=given").text
    assert "up to 5 s" in page and not re.search(r"\d ms", page)


def test_a_given_trace_is_drawn_and_left_as_it_was(board, tmp_path):
    (trace := tmp_path / "run.jsonl").write_text(TRACE)
    client = board(trace=trace)
    page = client.get("/trace?name=given").text
    assert re.search(r'attempt</th><td><svg[^>]*><rect class="accent" x="50.00%" width="50.00%"', page)
    assert "up to 1 s" in page and "1,200" in page and "$12.50" in page and "<td>unknown</td>" in page
    assert trace.read_text() == TRACE
    assert "No model was called" in client.get("/trace?name=board").text


def test_a_damaged_trace_says_so(board, tmp_path):
    (tmp_path / "run.jsonl").write_text("not a trace\n")
    assert "is not a span" in board(trace="run.jsonl").get("/trace?name=given").text
