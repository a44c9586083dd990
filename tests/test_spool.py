import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kitcore
from kitcore import spool
from kitcore.spool import Spool, in_order, spooled


@pytest.fixture(autouse=True, scope="module")
def little_memory():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(spool, "IN_MEMORY", 2)
        patch.setattr(spool, "CHUNK", 3)
        yield


@settings(deadline=None)
@given(st.lists(st.integers(), max_size=40), st.lists(st.integers(), max_size=9), st.slices(50))
def test_a_spool_is_a_list(first, more, part):
    held, items = Spool(first), first + more
    for item in more:
        held.append(item)
    assert (list(held), list(held), len(held), list(held[part])) == (items, items, len(items), items[part])
    assert [held[index] for index in range(-len(items), len(items))] == items + items
    assert list(pickle.loads(pickle.dumps(held))) == list(spooled(items)) == items
    with pytest.raises(IndexError):
        held[len(items)]


@settings(deadline=None)
@given(st.lists(st.integers(0, 5), max_size=60), st.booleans())
def test_the_order_is_that_of_a_stable_sort(keys, ordered):
    items = list(enumerate(sorted(keys) if ordered else keys))
    assert list(in_order(items, lambda item: item[1])) == sorted(items, key=lambda item: item[1])


def test_a_disk_that_cannot_be_written_is_named(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "gone"))
    with pytest.raises(kitcore.StoreError, match="TMPDIR"):
        Spool(range(9))
