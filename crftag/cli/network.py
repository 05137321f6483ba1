"""`crftag network`."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any

import click

from crftag.base.errors import InputError
from crftag.base.files import check_target
from crftag.base.output_kinds import NETWORK
from crftag.cli import common
from crftag.cli.console import announce_compiling, emit, say
from crftag.optimise.stopping import Stop

if TYPE_CHECKING:
    from crftag.markov.network import Network

_model = click.argument("model", metavar="MODEL.uai", type=click.Path(readable=False))


def _given(help: str) -> Callable[[common.Command], common.Command]:
    return click.option("--given", multiple=True, metavar="LIST", help=f"{help} Numbers or names, with commas between.")


def _iterations(help: str) -> Callable[[common.Command], common.Command]:
    kind = click.IntRange(1)
    return click.option("--iterations", type=kind, default=1000, show_default=True, metavar="N", help=help)


def _variables(network: "Network", lists: Iterable[str]) -> list[int]:
    return [network.variable(word.strip()) for text in lists for word in text.split(",")]


def _report(outcome: str, stop: Stop, iterations: int, quiet: bool) -> None:
    count = f"{iterations:,} iteration{'' if iterations == 1 else 's'}"
    if stop is Stop.STALLED:
        say(f"crftag: warning: {outcome} stalled after {count}; the result may be poor, so try another --algorithm")
    elif stop is not Stop.CONVERGED:
        say(f"crftag: warning: {outcome} did not converge in {count}; the result may be poor, so try more --iterations")
    elif not quiet:
        say(f"{outcome} converged in {count}")


@click.group("network")
def command() -> None:
    """Query and fit Markov and Bayesian networks in UAI files.

    \b
    Example:
      crftag network marginals data/sprinkler.uai --evidence data/sprinkler.uai.evid
    """


def _add_query(name: str, function: str, formatter: str, summary: str) -> None:
    """Add a command that prints `function`, of either method's module, through `formatter`."""
    example = f"crftag network {name} data/sprinkler.uai --evidence data/sprinkler.uai.evid"

    @command.command(name, help=f"{summary}\n\n\b\nExample:\n  {example}")
    @_model
    @common.path_option("--evidence", help="Observed states, as a UAI evidence file.")
    @click.option(
        "--method",
        type=click.Choice(["exact", "bp"]),
        default="exact",
        show_default=True,
        help="Variable elimination, or loopy belief propagation, which is approximate.",
    )
    @_iterations("The most sweeps of belief propagation.")
    @common.encoding
    @common.quiet
    def query(model: str, evidence: str | None, method: str, iterations: int, encoding: str, quiet: bool) -> None:
        from crftag.markov import eliminate, propagate, uai

        announce_compiling(quiet)
        network = uai.read_network(model, encoding)
        observed = {} if evidence is None else uai.read_evidence(evidence, network, encoding)
        try:
            if method == "exact":
                common.warn_if_given("iterations", "only --method bp iterates")
                answer = getattr(eliminate, function)(network, observed)
            else:
                answer, converged, sweeps = getattr(propagate, function)(network, observed, iterations)
                _report("belief propagation", Stop.CONVERGED if converged else Stop.LIMIT, sweeps, quiet)
        except InputError as error:
            raise InputError(error.message, evidence if observed else model) from None
        emit([getattr(uai, formatter)(answer).encode()])


_add_query("marginals", "marginals", "format_marginals", "Print each variable's distribution.")
_add_query("map", "most_probable", "format_assignment", "Print the most probable state of all the variables.")
_add_query("partition", "log_partition", "format_partition", "Print log10 of the partition function.")


@command.command()
@_model
@click.argument("these")
@click.argument("those")
@_given("The observed variables.")
@common.encoding
def independent(model: str, these: str, those: str, given: tuple[str, ...], encoding: str) -> None:
    """Say whether the graph makes variables independent.

    THESE and THOSE are variables' numbers or names, with commas between. Prints 'independent' or 'dependent', by
    d-separation for a BAYES file.

    \b
    Example:
      crftag network independent data/sprinkler.uai sprinkler rain --given cloudy
    """
    from crftag.markov import graph, uai

    network = uai.read_network(model, encoding, structure=True)
    groups = [_variables(network, lists) for lists in ([these], [those], given)]
    emit([b"independent\n" if graph.independent(network, *groups) else b"dependent\n"])


@command.command()
@_model
@click.argument("variable")
@common.encoding
def blanket(model: str, variable: str, encoding: str) -> None:
    """List a variable's Markov blanket.

    The answer is in numbers if VARIABLE is a number, and in names if it is a name.

    \b
    Example:
      crftag network blanket data/sprinkler.uai rain
    """
    from crftag.markov import graph, uai

    network = uai.read_network(model, encoding, structure=True)
    names = {} if variable.isdecimal() else network.names
    members = [names.get(other, str(other)) for other in graph.blanket(network, network.variable(variable))]
    emit([f"{' '.join(members)}\n".encode()])


@command.command()
@click.argument("structure", metavar="STRUCTURE.uai", type=click.Path(readable=False))
@click.argument("data", metavar="DATA.csv", type=click.Path(readable=False))
@common.path_option("-o", "--output", help="Where to write the fitted network. Default: stdout.")
@_given("Fit the likelihood conditional on these variables, as a CRF does.")
@click.option(
    "--algorithm", type=click.Choice(["lbfgs", "cg"]), default="lbfgs", show_default=True, help="The optimiser."
)
@_iterations("The most iterations of the optimiser, or of EM if cells are missing.")
@common.encoding
@common.quiet
def learn(
    structure: str, data: str, output: str | None, given: tuple[str, ...], encoding: str, quiet: bool, **settings: Any
) -> None:
    """Fit a network's tables to samples by maximum likelihood.

    DATA.csv has a row for each sample and a column for each variable. A cell is a state's number or name, or is empty
    if it is missing. Zeros in the tables of STRUCTURE.uai stay zero.

    \b
    Example:
      crftag network learn data/sprinkler.uai data/sprinkler.csv -o fitted.uai
    """
    check_target(output, NETWORK, [structure, data])
    from dataclasses import replace

    from crftag.markov import learn, samples, uai

    announce_compiling(quiet)
    network = uai.read_network(structure, encoding, structure=True)
    table = samples.read_samples(data, network, encoding)
    if network.bayesian and not given:
        common.warn_if_given("algorithm", "a BAYES file's tables are normalised counts")
    headed = replace(network, names=network.names or dict(table.headings))
    fit = learn.learn(network, table, _variables(headed, given), **settings)
    if output is None:
        emit([uai.format_network(fit.network).encode()])
    else:
        uai.save_network(fit.network, output)
    if not quiet:
        say(f"{table.counts.sum():,.0f} samples, log-likelihood {fit.log_likelihood:.6f} each")
    _report("learning", fit.stop, fit.iterations, quiet)
