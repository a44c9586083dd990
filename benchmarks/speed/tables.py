"""Large tables through `kitcore read --format jsonl`: CPU beside the first release's, and peak memory."""

import io
import re
import subprocess
import tomllib
import zipfile
from importlib import metadata
from pathlib import Path

from . import inputs
from .bench import Bench, Row, Rows, Skipped
from .process import ROOT, cost_of, read_command

RELEASE = "ae7bee5"


class Unavailable(Exception):
    """Why the release cannot be run here."""


def _release(folder: Path) -> Path:
    command = ["git", "archive", "--format=zip", RELEASE, "kitcore", "providers", "usecases", "pyproject.toml"]
    try:
        archive = subprocess.run(command, check=True, capture_output=True, cwd=ROOT).stdout
    except (OSError, subprocess.CalledProcessError):
        raise Unavailable(f"git cannot find commit {RELEASE} here. Use a clone with its whole history.") from None
    zipfile.ZipFile(io.BytesIO(archive)).extractall(folder)
    project = tomllib.loads((folder / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    # One with a marker is for another platform.
    needed = [re.split(r"[^\w.-]", each)[0] for each in project["dependencies"] if ";" not in each]
    for name in needed:
        if not any(metadata.distributions(name=name)):
            raise Unavailable(f"commit {RELEASE} needs {name}, which is not installed.")
    return folder


async def promises(bench: Bench) -> Rows:
    count = bench.size(5_000)
    few = cost_of(read_command(inputs.promises_csv(bench.folder, count)))
    command = read_command(inputs.promises_csv(bench.folder, 10 * count))
    many = cost_of(command)
    yield Row(f"Peak memory, a CSV of {10 * count:,} promise rows / {count:,}", many.peak_mb, few.peak_mb, "MB", 1.5)
    measure = f"CPU for {10 * count:,} promise rows / commit {RELEASE}"
    try:
        before = cost_of(command, _release(bench.folder / RELEASE))
    except Unavailable as error:
        yield Skipped(measure, str(error))
    else:
        yield Row(measure, many.cpu_seconds, before.cpu_seconds, "s", most=0.5)


async def nem12(bench: Bench) -> Rows:
    count = bench.size(300)
    few, many = (cost_of(read_command(inputs.nem12(bench.folder, meters))) for meters in (count, 10 * count))
    measure = f"Peak memory, NEM12 of {10 * count:,} meters for a week / {count:,}"
    yield Row(measure, many.peak_mb, few.peak_mb, "MB", most=1.5)
