"""Run the threaded path's work on a Dask cluster. Dask does all the scheduling."""

import os
import threading
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle
from typing import Any

from crftag.base.errors import ClusterError, MissingExtra
from crftag.parallel.workers import Workers, in_order

try:
    from distributed import Client, KilledWorker, WorkerPlugin, get_worker
    from distributed.client import FutureCancelledError
except ImportError as error:
    raise MissingExtra("dask") from error

_TIMEOUT = 4


class _Tool(WorkerPlugin):  # type: ignore[misc]
    """Dask sends this to each worker once, late joiners included. The worker makes the tool when it first needs it."""

    def __init__(self, make: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._make, self._arguments, self._tool = make, arguments, None

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()

    def get(self) -> Any:
        with self._lock:
            self._tool = self._tool or self._make(*self._arguments)
        return self._tool


def _use_tool(name: str, job: "_Parcel") -> Any:
    return get_worker().plugins[name].get()(job.content)


def _apply(function: Callable[..., Any], thing: Any, shared: "_Parcel") -> Any:
    return function(thing.content if isinstance(thing, _Parcel) else thing, *shared.content)


class _Parcel:
    """Hides data from Dask, which would otherwise search and rebuild the tuples in it."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _same(parcel: _Parcel) -> _Parcel:
    return parcel


@contextmanager
def _talking() -> Iterator[None]:
    try:
        with warnings.catch_warnings():  # Data goes through the scheduler so that it can redo a lost worker's share.
            warnings.filterwarnings("ignore", "Sending large graph")
            yield
    except KilledWorker:
        raise ClusterError("workers keep dying on this job; see their logs, and give them more memory") from None
    except (FutureCancelledError, ConnectionError, TimeoutError) as error:
        raise ClusterError(f"lost the scheduler ({type(error).__name__}); check the cluster and run again") from None


class Cluster(Workers):
    """`Workers` whose kept things and tools live on a cluster, given as a client or a scheduler's address."""

    remote = True

    def __init__(self, client: Any, threads: int | None = None) -> None:
        super().__init__(threads)
        self._own = isinstance(client, str)
        try:
            self._client = Client(client, timeout=_TIMEOUT, set_as_default=False) if self._own else client
        except (OSError, ValueError) as error:
            cause = "no answer" if isinstance(error, OSError) else error
            raise ClusterError(f"cannot reach a scheduler at {client} ({cause}); start 'dask scheduler'") from None
        try:
            self._client.wait_for_workers(1, timeout=5 * _TIMEOUT)
        except TimeoutError:
            self.__exit__()
            raise ClusterError("the cluster has no workers; start some with 'dask worker'") from None
        self._slots = [address for address, count in self._client.nthreads().items() for _ in range(count)]
        self.most_parts = max(8, 2 * len(self._slots))

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        if self._own:
            self._client.close()

    def _each(self, function: Any, things: Sequence[Any], shared: tuple[Any, ...], places: Iterable[Any]) -> list[Any]:
        submit = self._client.submit
        parcel = submit(_same, _Parcel(shared), pure=False)
        return [
            submit(_apply, function, thing, parcel, pure=False, workers=place, allow_other_workers=bool(place))
            for thing, place in zip(things, places)
        ]

    def keep(self, make: Callable[..., Any], items: Sequence[Any], *shared: Any) -> list[Any]:
        with _talking():
            return self._each(make, list(map(_Parcel, items)), shared, cycle(self._slots))

    def call(self, function: Callable[..., Any], kept: Sequence[Any], *shared: Any) -> list[Any]:
        with _talking():
            return list(self._client.gather(self._each(function, kept, shared, cycle(self._slots))))

    def process(self, make: Callable[..., Any], arguments: tuple[Any, ...], jobs: Iterable[Any]) -> Iterator[Any]:
        name = f"crftag-{os.getpid()}-{uuid.uuid4().hex}"
        with _talking():
            self._client.register_plugin(_Tool(make, arguments), name=name)
            try:
                yield from in_order(
                    lambda job: self._client.submit(_use_tool, name, _Parcel(job), pure=False),
                    jobs,
                    4 * len(self._slots),
                )
            finally:
                with suppress(OSError, RuntimeError):
                    self._client.unregister_worker_plugin(name)
