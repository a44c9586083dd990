"""Holds and sorts more items than should stay in memory. A few thousand never touch the disk."""

from __future__ import annotations

import heapq
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import IO, Any, Generic, TypeVar, overload

import anyio.from_thread

from .types import StoreError

IN_MEMORY = 8192
# Items are pickled this many at a time.
CHUNK = 128
T = TypeVar("T")


def _stop_if_cancelled() -> None:
    """A pass over millions of rows must not outlive the read that it is for."""
    with suppress(RuntimeError):  # this is no worker thread
        anyio.from_thread.check_cancelled()


class _Chunks(Generic[T]):
    """Lists in a temporary file, which has no name and goes when its process does."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None
        self._offsets = [0]
        self._lock = threading.Lock()

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def append(self, items: list[T]) -> None:
        _stop_if_cancelled()
        data = pickle.dumps(items, pickle.HIGHEST_PROTOCOL)
        try:
            with self._lock:
                if self._file is None:
                    self._file = tempfile.TemporaryFile()  # noqa: SIM115
                    weakref.finalize(self, self._file.close)
                self._file.seek(self._offsets[-1])
                self._file.write(data)
                self._file.flush()
        except OSError as error:
            raise StoreError(f"Cannot write a temporary file: {error.strerror}. Make room, or set TMPDIR.") from None
        self._offsets.append(self._offsets[-1] + len(data))

    def load(self, index: int) -> list[T]:
        assert self._file is not None
        _stop_if_cancelled()
        start, end = self._offsets[index : index + 2]
        with self._lock:
            self._file.seek(start)
            data = self._file.read(end - start)
        items: list[T] = pickle.loads(data)
        return items

    def between(self, start: int, stop: int) -> Iterator[T]:
        return chain.from_iterable(map(self.load, range(start, stop)))


class Spool(Sequence[T]):
    """A list that only grows. Those of its items that went to disk come back as copies.

    Fewer stay in memory if each is `weight` times the usual size.
    """

    def __init__(self, items: Iterable[T] = (), weight: int = 1) -> None:
        self._in_memory = IN_MEMORY // weight
        self._head: list[T] = []
        self._middle = _Chunks[T]()
        self._tail: list[T] = []
        self._last_loaded: tuple[int, list[T]] = (-1, [])
        self.extend(items)

    def append(self, item: T) -> None:
        self.extend((item,))

    def extend(self, items: Iterable[T]) -> None:
        items = iter(items)
        self._head += islice(items, self._in_memory - len(self._head))
        self._tail += islice(items, CHUNK - len(self._tail))
        while len(self._tail) == CHUNK:
            self._middle.append(self._tail)
            self._tail = list(islice(items, CHUNK))

    def __len__(self) -> int:
        return len(self._head) + CHUNK * len(self._middle) + len(self._tail)

    def __iter__(self) -> Iterator[T]:
        return chain(self._head, self._middle.between(0, len(self._middle)), self._tail)

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[T]: ...
    def __getitem__(self, index: int | slice) -> T | Sequence[T]:
        places = range(len(self))
        if not isinstance(index, slice):
            items, within = self._holder(places[index])
            return items[within]
        if places[index].step != 1:
            return spooled(map(self.__getitem__, places[index]))
        return spooled(chain.from_iterable(self._parts(places[index])))

    def _parts(self, places: range) -> Iterator[list[T]]:
        while places:
            items, within = self._holder(places.start)
            part = items[within : within + len(places)]
            places = places[len(part) :]
            yield part

    def _holder(self, index: int) -> tuple[list[T], int]:
        """The list that has the item, and its place there."""
        if index < len(self._head):
            return self._head, index
        number, within = divmod(index - len(self._head), CHUNK)
        if number == len(self._middle):
            return self._tail, within
        loaded, items = self._last_loaded
        if loaded != number:
            items = self._middle.load(number)
            self._last_loaded = number, items
        return items, within

    def __reduce__(self) -> tuple[Any, ...]:
        return Spool, (), None, iter(self)


def spooled(items: Iterable[T], weight: int = 1) -> Sequence[T]:
    """The items in a list, or in a `Spool` if they are many."""
    items = iter(items)
    head = list(islice(items, IN_MEMORY // weight))
    return head if len(head) < IN_MEMORY // weight else Spool(chain(head, items), weight)


class Sorter(Generic[T]):
    """A stable sort of batches. Each is sorted and goes to disk, and they are merged as they are read.

    The merge holds a `chunk` of each batch that was out of order, so large items need a small one.
    """

    def __init__(self, key: Callable[[T], Any], chunk: int) -> None:
        self._key = key
        self._chunk = chunk
        self._chunks = _Chunks[T]()
        # The chunk at which each sorted run starts, and the key with which the last one ends.
        self._starts: list[int] = []
        self._highest: Any = None

    def add(self, batch: Iterable[T]) -> None:
        items = sorted(batch, key=self._key)
        if not items:
            return
        if not self._starts or self._key(items[0]) < self._highest:
            self._starts.append(len(self._chunks))
        self._highest = self._key(items[-1])
        for start in range(0, len(items), self._chunk):
            self._chunks.append(items[start : start + self._chunk])

    def merged(self, last: Iterable[T] = ()) -> Iterator[T]:
        """All that was added, and a last batch that need not go to disk."""
        runs = map(self._chunks.between, self._starts, [*self._starts[1:], len(self._chunks)])
        return iter(heapq.merge(*runs, sorted(last, key=self._key), key=self._key))


def in_order(items: Iterable[T], key: Callable[[T], Any]) -> Iterator[T]:
    """As `sorted` gives them."""
    items, sorter = iter(items), Sorter(key, CHUNK)
    while True:
        batch = list(islice(items, IN_MEMORY))
        if len(batch) < IN_MEMORY:
            return sorter.merged(batch)
        sorter.add(batch)
        batch.clear()  # before the next is read
