"""`crftag compile`."""

import click

from crftag.base.errors import CrftagError, OutputError
from crftag.cli import common
from crftag.cli.console import say


@click.command("compile")
@click.option("--everyday", is_flag=True, help="Only the kernels of the common commands, which a wheel has.")
@common.quiet
def command(everyday: bool, quiet: bool) -> None:
    """Compile the kernels now, for every common CPU of this platform.

    Use it while building a container image. They go to the kernel cache, which may then be read-only.

    \b
    Example:
      export CRFTAG_CACHE_DIR=/opt/crftag-cache
      crftag compile
    """
    from crftag.kernels.jit import ahead, cache, standalone, toolchain

    for variable in ("NUMBA_DISABLE_JIT", "CRFTAG_PLAIN_NUMBA"):
        if toolchain.is_set(variable):
            raise CrftagError(f"{variable} is set, so no portable code would be made; unset it")
    if not standalone.numba_is_checked():
        raise CrftagError(
            f"Numba {toolchain.numba_version()} has not been checked for making portable code; "
            f"run: pip install 'numba=={standalone.CHECKED_NUMBAS[-1]}.*'"
        )
    cache.prepare_to_compile()
    if not cache.is_writable():
        raise OutputError("is not a folder that can be written; set CRFTAG_CACHE_DIR to one", str(cache.folder()))
    if not quiet:
        say(f"crftag: compiling kernels for {', '.join(sorted(toolchain.LEVELS))} into {cache.folder()}")
    try:
        ahead.fill(portable=True, everyday=everyday)
    except ChildProcessError as error:
        raise CrftagError(f"compiling stopped ({error}); the rest will be compiled when it is first used") from None
