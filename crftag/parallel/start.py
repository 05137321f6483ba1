"""Choose between this machine's threads and a cluster."""

from typing import Any

from crftag.parallel.workers import Workers


def start_workers(threads: int | None = None, client: Any = None) -> Workers:
    """Threads or, given a Dask client or a scheduler's address, that cluster. Use the result in a `with`."""
    if client is None:
        return Workers(threads)
    from crftag.parallel.dask_workers import Cluster

    return Cluster(client, threads)
