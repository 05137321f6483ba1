"""Fill the cache with kernels before they are called, in other processes."""

import os
from contextlib import suppress

from crftag.kernels.jit import cache, toolchain
from crftag.parallel.processes import n_processes, run_on_all_cores

_WARM_UP = "crftag.cli.warm_up"
"""The program that runs each command on a little data. It is only ever run in other processes, and not imported."""


def _marker(cpu: str) -> str:
    """The name of an empty file that says that some process has set about compiling the everyday kernels."""
    return f"{cache.keyed('everyday')}.{cpu}.begun"


def fill(portable: bool, everyday: bool) -> None:
    """Compile on all cores: for every CPU level or only this one, and only the everyday kernels or all.

    Raises:
        OSError: If the folder cannot be written, or a process fails.
    """
    cpus = toolchain.LEVELS if portable else [toolchain.cpu()]
    for cpu in cpus:
        (cache.folder() / _marker(cpu)).touch()
    arguments = ["everyday" if everyday else "all", *cpus]
    variables = {"CRFTAG_CACHE_DIR": os.path.abspath(cache.folder()), "CRFTAG_COMPILE_ON_DEMAND": "1"}
    run_on_all_cores(_WARM_UP, arguments, variables)


def fill_once() -> None:
    """Compile the everyday kernels on all cores, unless that has been begun before or would gain nothing."""
    if toolchain.is_set("CRFTAG_COMPILE_ON_DEMAND") or toolchain.is_set("NUMBA_BOUNDSCHECK") or n_processes() == 1:
        return
    marker = _marker(toolchain.cpu())
    if os.path.exists(cache.SHIPPED / marker):
        return
    cache.prepare_to_compile()
    with suppress(OSError):  # What is then missing is compiled when it is called.
        (cache.folder() / marker).touch(
            exist_ok=False
        )  # Of many processes that start together, only one gets past this.
        fill(portable=False, everyday=True)
