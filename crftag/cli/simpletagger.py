"""`crftag simpletagger`."""

from typing import Any

import click

from crftag.base.errors import OptionError
from crftag.cli import common
from crftag.cli.console import announce_compiling, emit, say
from crftag.simpletagger.config import expand_config
from crftag.simpletagger.settings import SHARED_DEFAULTS, Settings, declared_options
from crftag.training.options import flag

_TYPES: dict[type, dict[str, Any]] = {
    bool: {"type": bool, "metavar": "BOOL"},
    int: {"type": int, "metavar": "N"},
    float: {"type": float, "metavar": "X"},
    str: {"type": str, "metavar": "TEXT"},
    tuple: {"type": str, "metavar": "LIST"},
}


class _MalletCommand(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {name for option in self.params for name in option.opts}
        try:
            return super().parse_args(ctx, expand_config(args, flags))
        except click.UsageError as error:  # Its status would be 2, and Mallet's for misuse is 1.
            raise OptionError(" ".join(error.format_message().split()) + f" See '{ctx.command_path} --help'.") from None


def _mallet_options(command: common.Command) -> common.Command:
    """Add the declared options. As in Mallet, each takes a value, which only `--continue-training` may leave out."""
    for name, kind, default, help in reversed(declared_options()):
        settings = {"type": click.Choice(kind)} if isinstance(kind, tuple) else _TYPES[kind]
        if name == "continue_training":
            settings = settings | {"is_flag": False, "flag_value": True}
        if default is not None:
            help += f"  [default: {str(default).lower() if kind is bool else default}]"
        command = click.option(flag(name), default=default, help=help, **settings)(command)
    return command


@click.command("simpletagger", cls=_MalletCommand)
@common.path_option("--model-file", metavar="MODEL", help="The model to use, or where to write it.")
@_mallet_options
@click.option("--cache-size", type=int, metavar="N", help="Has no effect.", expose_value=False)
@click.option("--prefix-code", hidden=True)
@common.path_option("--config", help="Read options from a Java properties file.", expose_value=False)
@common.encoding
@common.threads
@click.argument("files", nargs=-1, required=True, metavar="FILE [FILE2]", type=click.Path(readable=False))
def command(prefix_code: str | None, threads: int | None, **given: Any) -> None:
    """Stand in for Mallet's cc.mallet.fst.SimpleTagger.

    Takes its options, prints its output, and reads and writes its models. Without --train or --test it tags FILE.

    \b
    Example:
      crftag simpletagger --train true --model-file model.mallet train.txt
      crftag simpletagger --model-file model.mallet test.txt > labels.txt
    """
    if prefix_code is not None:
        raise OptionError("--prefix-code runs Java code, which crftag never does; leave it out")
    shared = {name: given.pop(name) for name in SHARED_DEFAULTS}
    settings = Settings(shared=shared, **given)
    from crftag.parallel.workers import Workers
    from crftag.simpletagger.jobs import run

    announce_compiling()
    with Workers(threads) as workers:
        run(settings, emit, say, workers)
