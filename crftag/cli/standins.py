"""What the stand-ins for the commands of CRF++ and Wapiti share."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import click

from crftag.base.files import replacing
from crftag.base.output_kinds import OutputKind
from crftag.cli.common import Command
from crftag.cli.console import emit


class _Range(click.FloatRange):
    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        number = super().convert(value, param, ctx)
        if math.isnan(number):  # It is outside no range.
            self.fail(f"{value!r} is not a number.", param, ctx)
        return number


PATH = click.Path(readable=False)
PENALTY = _Range(0, 1e9)  # Past this, no weight can leave 0.
COST = _Range(1e-9, 1e30)


def without_effect(*names: str, kind: type = float) -> Callable[[Command], Command]:
    """An option that only steers the tool's own search for the optimum."""
    settings: dict[str, Any] = {"is_flag": True} if kind is bool else {"type": kind, "metavar": "N"}
    return click.option(*names, help="Has no effect.", expose_value=False, **settings)


def deliver(pieces: Iterable[Any], path: str | None, kind: OutputKind) -> None:
    """Write to a file or, with none, to stdout."""
    if path is None:
        emit(pieces)
        return
    with replacing(path, kind) as file:
        file.writelines(pieces)
