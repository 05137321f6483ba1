"""`crftag crf_learn`."""

import click

from crftag.base import limits
from crftag.base.errors import OptionError, quote
from crftag.base.files import check_target
from crftag.base.output_kinds import MODEL
from crftag.cli import standins
from crftag.cli.console import announce_compiling, emit

_ALGORITHMS = ("CRF", "CRF-L2", "CRF-L1")


@click.command("crf_learn")
@click.option("-f", "--freq", type=click.IntRange(0), default=1, metavar="N", help="Drop features seen fewer times.")
@click.option("-m", "--maxiter", type=click.IntRange(1), default=10_000, metavar="N", help="The most iterations.")
@click.option("-c", "--cost", type=standins.COST, default=1.0, metavar="X", help="Larger fits the data more closely.")
@click.option("-a", "--algorithm", default="CRF", metavar="NAME", help="CRF-L2, which is the default, or CRF-L1.")
@click.option("-t", "--textmodel", is_flag=True, help="Also write MODEL.txt, in CRF++'s text format.")
@click.option("-C", "--convert", is_flag=True, help="Train nothing: take TEXT_MODEL MODEL, and convert it.")
@click.option(
    "-p", "--thread", type=click.IntRange(0, limits.THREADS), metavar="N", help="Threads. Default: every usable core."
)
@click.option("-e", "--eta", type=float, default=0.0001, metavar="X", help="Has no effect.")
@click.option("-H", "--shrinking-size", type=int, default=20, metavar="N", help="Has no effect.")
@click.argument("paths", nargs=-1, metavar="TEMPLATE TRAIN MODEL", type=standins.PATH)
def command(
    freq: int,
    maxiter: int,
    cost: float,
    algorithm: str,
    textmodel: bool,
    convert: bool,
    thread: int | None,
    eta: float,
    shrinking_size: int,
    paths: tuple[str, ...],
) -> None:
    """Stand in for CRF++'s crf_learn.

    MODEL is written in crftag's format. For CRF++ itself, give -t, and convert MODEL.txt with its own crf_learn -C.

    \b
    Example:
      crftag crf_learn -c 4 template train.txt model
    """
    wanted = ("TEXT_MODEL", "MODEL") if convert else ("TEMPLATE", "TRAIN", "MODEL")
    if len(paths) != len(wanted):
        raise click.UsageError(f"Give {' '.join(wanted)}.")
    if algorithm.upper() not in _ALGORITHMS:
        raise OptionError(f"crftag lacks the algorithm {quote(algorithm)}; give --algorithm CRF-L2 or CRF-L1")
    if convert and textmodel:
        raise OptionError("--textmodel conflicts with --convert; give one of them")
    *inputs, target = paths
    text_target = f"{target}.txt" if textmodel else None
    check_target(target, MODEL, inputs)
    check_target(text_target, MODEL, inputs)
    from crftag.parallel.workers import Workers
    from crftag.standins.crf_learn import crf_learn
    from crftag.standins.training import options_of
    from crftag.store.crfpp import encode_text
    from crftag.store.files import load_model, save_model

    announce_compiling()
    if convert:
        save_model(load_model(inputs[0]), target)
        return
    l1, l2 = (1 / cost, 0.0) if algorithm.upper() == "CRF-L1" else (0.0, 1 / cost)
    options = options_of(l1, l2, maxiter, freq)
    shown = {"Freq": freq, "eta": f"{eta:.5f}", "C": f"{cost:.5f}", "shrinking size": shrinking_size}
    with Workers(thread or None) as workers:
        model = crf_learn(inputs[0], inputs[1], options, shown, lambda line: emit([f"{line}\n".encode()]), workers)
    save_model(model, target)
    if text_target:
        standins.deliver(encode_text(model), text_target, MODEL)
