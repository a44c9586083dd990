"""The engine: how a source becomes a result. Read `_pipeline`, then `_cascade`, `_judge` and `_fanout`.

It knows no file format, model or database. `_parts` lists what it is handed instead.
"""

from ._cascade import Cascade
from ._fanout import Results, Stages, fan_out
from ._judge import AUDIT, inherited, judge
from ._parts import Attempt, Copier, Found, Ledger, Loader, Parser, Snapshot, Trail, Unparsed, Unreadable
from ._paths import changed, differences, set_at
from ._pipeline import Job, Pipeline
from ._trace import TRACE_VERSION, Event, Sink, Span, Tracer, span
from ._trial import OVERRULED, Carried, Verdict
from ._turns import Ruling, doubt_of

__all__ = [
    "AUDIT",
    "OVERRULED",
    "TRACE_VERSION",
    "Attempt",
    "Carried",
    "Cascade",
    "Copier",
    "Event",
    "Found",
    "Job",
    "Ledger",
    "Loader",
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
    "Unparsed",
    "Unreadable",
    "Verdict",
    "changed",
    "differences",
    "doubt_of",
    "fan_out",
    "inherited",
    "judge",
    "set_at",
    "span",
]
