"""The package's exceptions. Each prints as one line: the place, the cause and the remedy.

A message names an argument as Python does, in backticks: `threads`, `format="conll"`, `partial=True`. The command line
respells it as a flag.
"""

import warnings


class CrftagError(Exception):
    """Base of every error that crftag raises for something a user can put right."""

    def __init__(self, message: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(message)
        self.message, self.file, self.line = message, file, line

    def __str__(self) -> str:
        place = ", ".join(filter(None, [self.file, f"line {self.line}" if self.line else None]))
        return f"{place}: {self.message}" if place else self.message


class InputError(CrftagError):
    """Data that cannot be read or used."""


class ModelError(CrftagError):
    """A model that is damaged, or unfit for the job."""


class OptionError(CrftagError, ValueError):
    """A setting that is out of range, or conflicts with another."""


class OutputError(CrftagError):
    """A file that cannot be written."""


class LimitError(CrftagError):
    """A job past a stated limit, or too large for the available memory."""


class ClusterError(CrftagError):
    """A Dask cluster that cannot be reached, or cannot finish the job."""


class MissingExtra(CrftagError, ImportError):
    """An optional dependency that is not installed."""

    def __init__(self, extra: str) -> None:
        super().__init__(f"this needs crftag[{extra}]; in crftag's source folder, run: pip install '.[{extra}]'")


class CrftagWarning(UserWarning):
    """Input that is valid, but probably not what was meant."""


def warn(problem: CrftagError) -> None:
    """Give a problem that does not stop the work as a warning, with its file and line."""
    warnings.warn(str(problem), CrftagWarning, stacklevel=2)


def quote(text: str) -> str:
    """Users' text for a message: short, on one line and with control characters escaped."""
    return repr(text if len(text) <= 40 else text[:37] + "...")
