"""Start-up, beside `import litellm`."""

import statistics
import subprocess
import sys
import time

from .bench import Bench, Row, Rows
from .process import ROOT, read_command


def _seconds(command: list[str]) -> float:
    started = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=ROOT)
    return time.perf_counter() - started


async def rows(bench: Bench) -> Rows:
    page = min((ROOT / "corpora" / "data" / "credit_refund").glob("*.md"))
    offline = "import os; os.environ['LITELLM_OFFLINE_MODE'] = 'true'; import litellm"
    commands = [read_command(page), [sys.executable, "-c", "import kitcore"], [sys.executable, "-c", offline]]
    rounds = [list(map(_seconds, commands)) for _ in range(bench.size(3))]
    cold, ours, theirs = map(statistics.median, zip(*rounds, strict=True))
    yield Row("import kitcore / import litellm", ours, theirs, "s", most=0.1)
    yield Row("A cold `kitcore read` / import litellm", cold, theirs, "s", most=1)
