import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import kitcore


def test_new_writes_a_use_case_whose_test_passes_and_can_fail(cli):
    assert cli("new", "parcel-returns").code == 0
    test = runpy.run_path(str(Path("test_parcel_returns.py").resolve()))["test_the_sample_gives_the_expected_answers"]
    test()
    sample = Path("parcel_returns_sample/returns.csv")
    sample.write_text(sample.read_text().replace("2026-01-05", "2026-03-05"))
    with pytest.raises(AssertionError):
        test()


async def test_it_loads_by_object_and_by_entry_point(cli):
    cli("new", "parcels")
    text = "Return: R-9\nDelivered: 2026-03-02\nReturned: 2026-03-04\nPrice: 5.00\n"
    result = await kitcore.read(text, usecase=runpy.run_path("parcels.py")["usecase"])
    assert (result.status, result.action) == ("ok", "Refund 5.00.")

    Path("parcels-1.dist-info").mkdir()
    Path("parcels-1.dist-info/METADATA").write_text("Name: parcels\nVersion: 1\n")
    Path("parcels-1.dist-info/entry_points.txt").write_text("[kitcore.usecases]\nparcels = parcels:usecase\n")
    Path("one.txt").write_text(text)
    out = subprocess.check_output([sys.executable, "-m", "kitcore", "read", "one.txt"], text=True)
    assert "R-9, parcels" in out and "Refund 5.00." in out


@pytest.mark.parametrize("name", ["mine", "json", "ptp_watch", "class", "../up", "9lives", ""])
def test_new_never_overwrites_or_shadows(cli, name):
    Path("test_mine.py").write_text("my work")
    assert cli("new", name).code == 2
    assert os.listdir() == ["test_mine.py"] and Path("test_mine.py").read_text() == "my work"
