"""The engine: how a source becomes a result. Read `_pipeline`, then `_cascade`, `_judge` and `_fanout`.

It knows no file format, model or database. `_parts` lists what it is handed instead.
"""

from ._cascade import Cascade
from ._fanout import Results, Stages, fan_out
from ._judge import OVERRULED, Carried, Verdict, changed, differences, inherited, judge
from ._parts import Found, Ledger, Loader, Page, Parser, Snapshot, Trail
from ._pipeline import Job, Pipeline
from ._trace import TRACE_VERSION, Event, Sink, Span, Tracer, span
from ._turns import Ruling

__all__ = [
    "OVERRULED",
    "TRACE_VERSION",
    "Carried",
    "Cascade",
    "Event",
    "Found",
    "Job",
    "Ledger",
    "Loader",
    "Page",
    "Parser",
    "Pipeline",
    "Results",
    "Ruling",
    "Sink",
    "Snapshot",
    "Span",
    "Stages",
    "Tracer",
    "Trail",
    "Verdict",
    "changed",
    "differences",
    "fan_out",
    "inherited",
    "judge",
    "span",
]
