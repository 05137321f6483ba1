"""The `crftag` command: finds subcommands, and turns every failure into one line and an exit status."""

import errno
import gc
import os
import sys
import threading
import warnings
from contextlib import suppress
from importlib import import_module
from typing import Any

import click

from crftag import __version__
from crftag.base.errors import CrftagError
from crftag.base.files import discard_unfinished
from crftag.cli.console import as_flags, say

_OWN = (
    "train",
    "tag",
    "ner",
    "redact",
    "eval",
    "tune",
    "inspect",
    "explain",
    "features",
    "convert",
    "network",
    "compile",
)
_STAND_INS = ("simpletagger", "crf_learn", "crf_test", "wapiti")
COMMANDS = _OWN + _STAND_INS
"""Each is the `command` of the module of that name, which imports the library only when it runs."""

_HELP_MARGINS = 6  # The columns around a command's name in the list of them.
_WINDOWS = os.name == "nt"

# The statuses that a shell gives to programs ended by SIGINT and SIGPIPE.
_INTERRUPTED = 130
_PIPE_CLOSED = 141

# Parameters of glibc's mallopt, from malloc.h.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3

ALLOCATIONS_PER_COLLECTION = 200_000  # At Python's default, collecting garbage costs start-up a tenth of its time.
_INTERRUPT_SECONDS = 0.2  # On Windows, Ctrl-C is heard only between waits for a thread.


def _is_closed_pipe(error: OSError) -> bool:
    """Windows reports a write to a closed pipe as an invalid argument. A path that is invalid has a file name."""
    return isinstance(error, BrokenPipeError) or (_WINDOWS and error.errno == errno.EINVAL and error.filename is None)


def _command(name: str) -> click.Command:
    command: click.Command = import_module(f"crftag.cli.{name}").command
    return command


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command = _command(cmd_name)
        if _WINDOWS:
            from crftag.cli.wildcards import expand_paths_of

            expand_paths_of(command)
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        room = formatter.width - max(map(len, COMMANDS)) - _HELP_MARGINS
        for title, names in ("Commands", _OWN), ("Stand-ins for other tools", _STAND_INS):
            with formatter.section(title):
                formatter.write_dl([(name, _command(name).get_short_help_str(room)) for name in names])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Click would turn it into status 1.
            raise SystemExit(_PIPE_CLOSED) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="crftag")
def group() -> None:
    """Train and run linear-chain CRF taggers, on Mallet's files or on raw text.

    \b
    Example:
      crftag train -m model.crf train.txt
      crftag tag -m model.crf test.txt
    """


def run(arguments: list[str] | None = None) -> int:
    """Run a command line and return its exit status."""
    status = 1
    message = None
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: say(f"crftag: warning: {as_flags(message)}")
            status = group.main(arguments, "crftag", standalone_mode=False, windows_expand_args=False) or 0
        if sys.stdout:
            sys.stdout.flush()
    except SystemExit as stop:
        status = int(stop.code or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        say(error.format_message())
        status = error.exit_code
    except click.ClickException as error:
        context = getattr(error, "ctx", None)
        hint = f" See '{context.command_path} --help'." if context else ""
        status = error.exit_code
        message = " ".join(error.format_message().split()) + hint
    except CrftagError as error:
        message = as_flags(error)
    except OSError as error:
        if _is_closed_pipe(error):
            return _PIPE_CLOSED
        status = 1
        message = f"{error.filename or 'the output'}: {error.strerror or error}; check the disk and the path"
    except MemoryError:
        message = "out of memory; use less data, shorter sequences, fewer --threads or a smaller model"
    if message:
        say(f"crftag: error: {message}")
    return status


def _keep_freed_memory() -> None:
    """Have glibc reuse large blocks. By default it hands each back to the kernel, and faults it in again."""
    if sys.platform == "linux":
        import ctypes

        if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
            mallopt(_M_MMAP_THRESHOLD, 16 * 2**20)  # Smaller blocks come from the heap.
            mallopt(_M_TRIM_THRESHOLD, 32 * 2**20)  # The heap keeps this much free.


def main() -> None:
    """Run the command on a thread of its own, so that Ctrl-C is heard even during a long kernel."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Its idle threads would spin on our cores.
    _keep_freed_memory()
    gc.set_threshold(ALLOCATIONS_PER_COLLECTION)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")  # type: ignore[union-attr]
    statuses = [1]  # The last one counts, so an uncaught exception gives 1.
    command = threading.Thread(target=lambda: statuses.append(run()), daemon=True)
    try:
        command.start()
        while command.is_alive():
            command.join(_INTERRUPT_SECONDS)
    except KeyboardInterrupt:
        discard_unfinished()
        if os.isatty(2):
            with suppress(OSError):
                os.write(2, b"\n")  # So that the prompt does not follow ^C or a progress bar.
        os._exit(_INTERRUPTED)
    for stream in filter(None, (sys.stdout, sys.stderr)):
        with suppress(OSError, ValueError):
            stream.flush()
    os._exit(statuses[-1])  # A reader may still be waiting on a pipe, and tearing the interpreter down is slow.
