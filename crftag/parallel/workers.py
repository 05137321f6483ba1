"""Run work on several threads, or on any executor, with results in order."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from numbers import Integral
from queue import SimpleQueue
from typing import Any, Protocol, Self, TypeVar

from crftag.base import limits
from crftag.base.errors import OptionError

Item = TypeVar("Item")
Result = TypeVar("Result")


class Pending(Protocol):
    """Work that has been handed out. `result` waits for it."""

    def result(self) -> Any: ...


def usable_cores() -> int:
    """The cores that this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(submit: Callable[[Item], Pending], items: Iterable[Item], window: int) -> Iterator[Any]:
    """The results of `submit` for each item, with at most `window` in flight.

    Items are drawn on a thread of their own, so a result is handed on even while the next item is waiting on a pipe.
    """
    queue: SimpleQueue[Pending | BaseException | None] = SimpleQueue()
    room = threading.Semaphore(window)
    abandoned = threading.Event()

    def feed() -> None:
        try:
            for item in items:
                room.acquire()
                if abandoned.is_set():
                    return
                queue.put(submit(item))
            queue.put(None)
        except BaseException as error:
            queue.put(error)

    threading.Thread(target=feed, daemon=True).start()
    try:
        while (pending := queue.get()) is not None:
            if isinstance(pending, BaseException):
                raise pending
            yield pending.result()
            room.release()
    finally:
        abandoned.set()
        room.release()


class Workers:
    """A pool of threads for kernels, which release the GIL. Threads start on first need and end with the `with`."""

    remote = False
    """Whether jobs travel to other processes, so that naming a file is cheaper than sending its text."""

    most_parts: int | None = None
    """How many things it is worth asking `keep` for, where each one costs traffic."""

    def __init__(self, threads: int | None = None) -> None:
        if threads is not None and not (isinstance(threads, Integral) and 1 <= threads <= limits.THREADS):
            raise OptionError(f"`threads` must be a whole number from 1 to {limits.THREADS}, not {threads!r}")
        self.threads = threads or usable_cores()
        self._pool: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._pool:
            self._pool.shutdown(wait=False, cancel_futures=True)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Pending:
        if self._pool is None:
            from concurrent.futures import ThreadPoolExecutor

            self._pool = ThreadPoolExecutor(self.threads)
        pending: Pending = self._pool.submit(function, *arguments)
        return pending

    def map(self, function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Apply `function` to each item. The calling thread works too, which saves a hand-over on short jobs."""
        results: list[Any] = [None] * len(items)
        remaining = list(enumerate(items))[::-1]

        def work() -> None:
            try:
                while True:
                    try:
                        index, item = remaining.pop()
                    except IndexError:
                        return
                    results[index] = function(item)
            finally:
                remaining.clear()  # After a failure, the other threads stop too.

        helpers = [self.submit(work) for _ in range(min(self.threads, len(items)) - 1)]
        work()
        for helper in helpers:
            helper.result()
        return results

    def keep(self, make: Callable[..., Any], items: Sequence[Any], *shared: Any) -> list[Any]:
        """Handles on `make(item, *shared)` for each item, for `call`. The results stay where they were made."""
        return self.call(make, items, *shared)

    def call(self, function: Callable[..., Result], kept: Sequence[Any], *shared: Any) -> list[Result]:
        """`function(thing, *shared)` for each kept thing."""
        return self.map(lambda thing: function(thing, *shared), kept)

    def split(self, function: Callable[[int, int], Result], count: int, grain: int = 1) -> list[Result]:
        """Apply `function(first, stop)` to even shares of `range(count)`, none smaller than `grain`."""
        n_shares = max(1, min(self.threads, count // grain))
        bounds = [count * share // n_shares for share in range(n_shares + 1)]
        return self.map(lambda share: function(bounds[share], bounds[share + 1]), range(n_shares))

    def stream(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """Apply `function` to a stream of any length in flat memory, in order."""
        items = iter(items)
        if self.threads == 1:
            yield from map(function, items)
            return
        yield from map(function, islice(items, 1))  # A lone item starts no pool.
        window = 2 * self.threads + 2  # Two for each thread, one being read and one being written.
        yield from in_order(lambda item: self.submit(function, item), items, window)

    def process(self, make: Callable[..., Any], arguments: tuple[Any, ...], jobs: Iterable[Any]) -> Iterator[Any]:
        """`stream` the jobs through the tool `make(*arguments)`, which is made once in each process that needs it."""
        return self.stream(make(*arguments), jobs)
