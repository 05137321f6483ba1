"""Run the threaded path's work on a Dask cluster. Dask does all the scheduling."""

import logging
import os
import threading
import time
import uuid
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle
from typing import Any, NamedTuple

from crftag.base.errors import ClusterError, CrftagError, MissingExtra
from crftag.parallel.workers import Workers, in_order

try:
    from distributed import Client, KilledWorker, WorkerPlugin, get_worker
    from distributed.comm import CommClosedError
except ImportError as error:
    raise MissingExtra("dask") from error

_SCHEDULER_SECONDS = 4  # The wait for a scheduler to answer.
_WORKER_SECONDS = 20  # The wait for a first worker, which may have been started with the command.
_CHECK_SECONDS = 2  # How often a wait for results looks at the scheduler, and at any workers that have joined.

_JOBS_PER_THREAD = 4  # Enough in flight to hide the time that a job spends travelling.
_PARTS_PER_THREAD = 2  # Enough to even out the load; each part costs a gradient's traffic.
_FEWEST_PARTS = 16

_LOST_SCHEDULER = "lost the connection to the scheduler; restart it if it has stopped, and run again"


class _Parcel:
    """Hides data from Dask, which would otherwise search and rebuild the tuples in it."""

    def __init__(self, content: Any) -> None:
        self.content = content


class _Tool(WorkerPlugin):  # type: ignore[misc]
    """Dask sends this to each worker once, late joiners included. The worker makes the tool when it first needs it."""

    def __init__(self, make: Callable[..., Any], arguments: tuple[Any, ...]) -> None:
        self._make = make
        self._arguments = arguments
        self._tool: Any = None

    def setup(self, worker: Any) -> None:
        self._lock = threading.Lock()

    def get(self) -> Any:
        with self._lock:
            if self._tool is None:
                self._tool = self._make(*self._arguments)
        return self._tool


class _PendingJob(NamedTuple):
    cluster: "Cluster"
    future: Any

    def result(self) -> Any:
        self.cluster.wait_for(self.future)
        return self.future.result()


def _use_tool(name: str, job: _Parcel) -> Any:
    return get_worker().plugins[name].get()(job.content)


def _apply(function: Callable[..., Any], thing: Any, shared: _Parcel) -> Any:
    return function(thing.content if isinstance(thing, _Parcel) else thing, *shared.content)


def _identity(parcel: _Parcel) -> _Parcel:
    return parcel


def _version_finder() -> Callable[[], str | None]:
    """A function that describes the crftag where it runs. Being local, it is sent whole, so it needs no crftag."""

    def installed_version() -> str | None:
        import hashlib
        from pathlib import Path

        try:
            import crftag
        except ImportError:
            return None
        if not crftag.__file__:  # Only a folder of that name.
            return None
        modules = [path.read_bytes().replace(b"\r\n", b"\n") for path in Path(crftag.__file__).parent.rglob("[!.]*.py")]
        return f"{crftag.__version__} (source {hashlib.sha256(b''.join(sorted(modules))).hexdigest()[:8]})"

    return installed_version


@contextmanager
def _silenced_log(name: str) -> Iterator[None]:
    """Dask logs each failed connection with a traceback, where a ClusterError says it in a line."""
    logger = logging.getLogger(name)
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)


class Cluster(Workers):
    """`Workers` whose kept things and tools live on a cluster, given as a client or a scheduler's address."""

    remote = True

    def __init__(self, client: Any, threads: int | None = None) -> None:
        super().__init__(threads)
        self._version = _version_finder()()
        self._checked_workers: set[str] = set()
        self._next_check = 0.0
        with ExitStack() as clean_up:
            self._client = self._connect(client, clean_up) if isinstance(client, str) else client
            with self._explaining_failures():
                try:
                    self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
                except TimeoutError:
                    raise ClusterError("the cluster has no workers; start some with 'dask worker'") from None
                self._check_machines()
                self._require_same_version("the scheduler", self._client.run_on_scheduler(_version_finder()))
                # A worker's address, once for each of its threads.
                self._places = [address for address, count in self._client.nthreads().items() for _ in range(count)]
            self._clean_up = clean_up.pop_all()
        self.most_parts = max(_FEWEST_PARTS, _PARTS_PER_THREAD * len(self._places))

    def __exit__(self, *_: object) -> None:
        super().__exit__()
        self._clean_up.close()

    @staticmethod
    def _connect(address: str, clean_up: ExitStack) -> Any:
        clean_up.enter_context(_silenced_log("distributed"))
        clean_up.enter_context(_silenced_log("distributed.client"))  # Dask gives it a level of its own.
        try:
            client = Client(address, timeout=_SCHEDULER_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            cause = "no answer" if isinstance(error, OSError) else error
            raise ClusterError(f"cannot reach a scheduler at {address} ({cause}); start 'dask scheduler'") from None

        @clean_up.callback
        def close() -> None:
            with suppress(OSError, CancelledError):  # The scheduler may have gone.
                client.close()

        return client

    def _is_connected(self) -> bool:
        return bool(self._client.status == "running")

    def _require_same_version(self, machine: str, version: str | None) -> None:
        if version is None:
            raise ClusterError(f"{machine} has no crftag; install crftag {self._version} there, and restart it")
        if version != self._version:
            raise ClusterError(
                f"{machine} has crftag {version}, not {self._version}; install the same there, and restart it"
            )

    def _check_machines(self) -> None:
        """Refuse a lost scheduler, or a new worker that cannot run our jobs. Dask would wait for either in silence."""
        if not self._is_connected():
            raise ClusterError(_LOST_SCHEDULER)
        if new := [address for address in self._client.nthreads() if address not in self._checked_workers]:
            for address, version in self._client.run(_version_finder(), workers=new, on_error="ignore").items():
                self._require_same_version(f"the worker at {address}", version)
                self._checked_workers.add(address)
        self._next_check = time.monotonic() + _CHECK_SECONDS

    def wait_for(self, future: Any) -> None:
        """Return when a future is done, whether well or badly."""
        while True:
            if time.monotonic() >= self._next_check:
                self._check_machines()
            if future.done():
                return
            with suppress(TimeoutError):
                future.exception(timeout=_CHECK_SECONDS)

    @contextmanager
    def _explaining_failures(self) -> Iterator[None]:
        """Turn Dask's exceptions into ClusterErrors. Those of a job itself pass."""
        try:
            with (
                warnings.catch_warnings()
            ):  # Data goes through the scheduler so that it can redo a lost worker's share.
                warnings.filterwarnings("ignore", "Sending large graph")
                yield
        except CrftagError:
            raise
        except KilledWorker:
            raise ClusterError("workers keep dying on this job; see their logs, and give them more memory") from None
        except (CancelledError, CommClosedError, ConnectionError, TimeoutError):
            raise ClusterError(_LOST_SCHEDULER) from None
        except Exception:
            self._check_machines()  # Either fault that it finds can show as any exception.
            raise

    def _submit_each(self, function: Callable[..., Any], things: Sequence[Any], shared: tuple[Any, ...]) -> list[Any]:
        """Futures of `function(thing, *shared)`. The nth thing always prefers the same worker, so it need not move."""
        submit = self._client.submit
        parcel = submit(_identity, _Parcel(shared), pure=False)  # It travels once to each worker.
        return [
            submit(_apply, function, thing, parcel, pure=False, workers=place, allow_other_workers=True)
            for thing, place in zip(things, cycle(self._places))
        ]

    def keep(self, make: Callable[..., Any], items: Sequence[Any], *shared: Any) -> list[Any]:
        with self._explaining_failures():
            return self._submit_each(make, list(map(_Parcel, items)), shared)

    def call(self, function: Callable[..., Any], kept: Sequence[Any], *shared: Any) -> list[Any]:
        with self._explaining_failures():
            futures = self._submit_each(function, kept, shared)
            for future in futures:
                self.wait_for(future)
            return list(self._client.gather(futures))

    def process(self, make: Callable[..., Any], arguments: tuple[Any, ...], jobs: Iterable[Any]) -> Iterator[Any]:
        name = f"crftag-{os.getpid()}-{uuid.uuid4().hex}"

        def submit(job: Any) -> _PendingJob:
            return _PendingJob(self, self._client.submit(_use_tool, name, _Parcel(job), pure=False))

        with self._explaining_failures():
            self._client.register_plugin(_Tool(make, arguments), name=name)
            try:
                yield from in_order(submit, jobs, _JOBS_PER_THREAD * len(self._places))
            finally:
                if self._is_connected():
                    with suppress(Exception):  # Failing to free memory must not hide why the work ended.
                        self._client.unregister_worker_plugin(name)
