"""Run a crftag command on one thread, and print as JSON on stderr where its seconds went.

Work that `Workers` would share out counts as `kernels` or, where it may hold the GIL, as `python`. All else can use
only one thread, and counts towards its phase.

usage: serial.py COMMAND ARGUMENT... --threads 1
"""

import json
import os
import sys
import time
from collections.abc import Callable
from pkgutil import resolve_name

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

spent = dict.fromkeys(["start", "reading", "setup", "optimiser", "output", "python", "kernels"], 0.0)
accounts = ["start"]
since = time.perf_counter()


def _settle() -> None:
    global since
    now = time.perf_counter()
    spent[accounts[-1]] += now - since
    since = now


def charged(account: str, function: Callable, only_within: str | None = None) -> Callable:
    """The function, with its time charged to an account."""

    def call(*arguments: object, **keywords: object) -> object:
        _settle()
        accounts.append(account if only_within in (None, accounts[-1]) else accounts[-1])
        try:
            return function(*arguments, **keywords)
        finally:
            _settle()
            accounts.pop()

    return call


def replace(owner: str, name: str, wrap: Callable[[Callable], Callable]) -> None:
    setattr(resolve_name(owner), name, wrap(getattr(resolve_name(owner), name)))


def sharing(method: Callable) -> Callable:
    return lambda workers, function, items: method(workers, charged("python", function), items)


def streaming(method: Callable) -> Callable:
    def call(workers: object, function: Callable, items: object) -> object:
        return sharing(method)(workers, function, iter(charged("reading", iter(items).__next__), None))

    return call


def main() -> None:
    from crftag.cli import main as cli

    replace("crftag.parallel.workers:Workers", "map", sharing)
    replace("crftag.parallel.workers:Workers", "stream", streaming)
    replace("crftag.kernels.jit.standalone:Linked", "packed", lambda call: charged("kernels", call, "python"))
    replace("crftag.cli.console", "emit", lambda emit: charged("output", emit))
    if sys.argv[1] == "train":
        replace("crftag.training.run:Training", "read", lambda read: charged("reading", read))
        replace("crftag.training.run:Training", "fit", lambda fit: charged("setup", fit))
        replace("crftag.training.fit", "follow", lambda follow: charged("optimiser", follow))
        replace("crftag.store.files", "save_model", lambda save: charged("output", save))

    def reporting(run: Callable) -> Callable:
        def call() -> int:
            status = run()
            _settle()
            print(json.dumps(spent), file=sys.stderr, flush=True)
            return status

        return call

    replace("crftag.cli.main", "run", reporting)
    cli.main()


if __name__ == "__main__":
    main()
