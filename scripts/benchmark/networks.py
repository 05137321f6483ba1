"""Time all the exact marginals of UAI networks in crftag, pgmpy and pyAgrum.

Each tool runs in a process of its own, on one thread, and is handed the same parsed tables, so no reader is timed.
"inference" is the seconds from those tables to every variable's marginal, given MODEL.uai.evid if there is one.
"process" is the whole process, imports included. For crftag it is `crftag network marginals`, reading included.
A ratio is the peer's seconds over crftag's, and ">" marks a peer that was stopped at the time limit.
"""

import argparse
import json
import os
import resource
import signal
import subprocess
import sys
import time
from functools import partial
from itertools import combinations
from pathlib import Path

import numpy as np
from measure import remembered, run

PEERS = ("pgmpy", "pyAgrum")
MEMORY = 4 << 30


def crftag_solver():
    from crftag.markov.eliminate import marginals
    from crftag.markov.network import Network

    def solve(sizes, factors, bayesian, evidence, wanted):
        found = marginals(Network.from_tables(sizes, factors, bayesian=bayesian), evidence)
        return [found[v] for v in wanted]

    return solve


def pgmpy_solver():
    """Variable elimination, a query for each variable: its junction tree is slower."""
    from pgmpy.factors.discrete import DiscreteFactor, TabularCPD
    from pgmpy.inference import VariableElimination
    from pgmpy.models import DiscreteBayesianNetwork, DiscreteMarkovNetwork

    def solve(sizes, factors, bayesian, evidence, wanted):
        model = DiscreteBayesianNetwork() if bayesian else DiscreteMarkovNetwork()
        model.add_nodes_from(f"v{v}" for v in range(len(sizes)))
        for scope, table in factors:
            *parents, child = names = [f"v{v}" for v in scope]
            if bayesian:
                *parent_sizes, size = table.shape
                model.add_edges_from([(parent, child) for parent in parents])
                model.add_cpds(TabularCPD(child, size, table.reshape(-1, size).T, parents, parent_sizes))
            else:
                model.add_edges_from(combinations(names, 2))
                model.add_factors(DiscreteFactor(names, table.shape, table))
        engine, observed = VariableElimination(model), {f"v{v}": state for v, state in evidence.items()}
        return [engine.query([f"v{v}"], observed, show_progress=False).values for v in wanted]

    return solve


def pyagrum_solver():
    """Shafer-Shenoy propagation in a junction tree."""
    import pyagrum

    pyagrum.setNumberOfThreads(1)

    def solve(sizes, factors, bayesian, evidence, wanted):
        model, merged = pyagrum.MarkovRandomField(), {}
        for v, size in enumerate(sizes):
            model.add(pyagrum.LabelizedVariable(f"v{v}", "", size))
        for scope, table in factors:  # It takes one factor for each set of variables.
            key = tuple(sorted(scope))
            merged[key] = merged.get(key, 1) * table.transpose(np.argsort(scope))
        for scope, table in merged.items():
            model.addFactor([f"v{v}" for v in reversed(scope)]).fillWith(table.ravel().tolist())
        engine = pyagrum.ShaferShenoyMRFInference(model)
        engine.setEvidence({f"v{v}": state for v, state in evidence.items()})
        engine.makeInference()
        return [engine.posterior(f"v{v}").toarray() for v in wanted]

    return solve


def work(tool: str, limit: str) -> None:
    """In a tool's own process: solve the job on stdin, unless the alarm ends the process first."""
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
    solve = {"crftag": crftag_solver, "pgmpy": pgmpy_solver, "pyAgrum": pyagrum_solver}[tool]()
    sizes, tables, bayesian, pairs = json.load(sys.stdin)
    factors, evidence = [(scope, np.array(table)) for scope, table in tables], dict(pairs)
    wanted = [v for v in range(len(sizes)) if v not in evidence]
    signal.setitimer(signal.ITIMER_REAL, float(limit))
    started = time.perf_counter()
    marginals = solve(sizes, factors, bayesian, evidence, wanted)
    seconds = time.perf_counter() - started
    signal.setitimer(signal.ITIMER_REAL, 0)
    print(json.dumps({"inference": seconds, "marginals": [p for m in marginals for p in (m / m.sum()).tolist()]}))


def measure(python: str, tool: str, job: str, limit: float) -> dict:
    started = time.perf_counter()
    done = subprocess.run([python, __file__, "--work", tool, str(limit)], input=job, capture_output=True, text=True)
    seconds = time.perf_counter() - started
    if done.returncode == -signal.SIGALRM:
        return {"process": seconds, "inference": limit}
    if done.returncode:
        raise RuntimeError((done.stderr.strip() or f"status {done.returncode}").splitlines()[-1][:60])
    return {"process": seconds, **json.loads(done.stdout)}


def compare(path: Path, python: str, limit: float, folder: Path) -> list[str]:
    """The cells of one network's row."""
    from crftag.markov import uai

    network, observed = uai.read_network(path), Path(f"{path}.evid")
    evidence = uai.read_evidence(observed, network) if observed.exists() else {}
    tables = [(scope, network.table(factor).tolist()) for factor, scope in enumerate(network.scopes)]
    job = json.dumps([network.sizes.tolist(), tables, network.bayesian, list(evidence.items())])
    ours = measure(sys.executable, "crftag", job, 600)
    options = ["--evidence", observed] if evidence else []
    ours["process"] = run(sys.executable, "-m", "crftag", "network", "marginals", path, *options).seconds
    cells = [path.stem, f"{ours['inference']:.3f}", f"{ours['process']:.2f}"]
    for tool in PEERS:
        try:
            peer = remembered(folder, f"{tool}-{path.stem}-{limit:g}", partial(measure, python, tool, job, limit))
        except RuntimeError as error:
            cells += [f"failed: {error}", ""]
            continue
        over = "" if "marginals" in peer else ">"
        cells += [f"{over}{peer[key]:.3f} ({over}{peer[key] / ours[key]:.1f}x)" for key in ("inference", "process")]
        if not over and not np.allclose(peer["marginals"], ours["marginals"], atol=1e-4):
            cells[-1] += ", answers differ"
    return cells


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("networks", nargs="+", type=Path, help="UAI files, or folders of them")
    parser.add_argument("--python", default=sys.executable, help="an interpreter that has pgmpy and pyagrum")
    parser.add_argument("--limit", type=float, default=6, help="seconds of inference that a peer gets for a network")
    parser.add_argument("--folder", type=Path, required=True, help="where to remember peers' results")
    arguments = parser.parse_args()
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    headings = ["Network", *(f"{tool} {what}" for tool in ("crftag", *PEERS) for what in ("inference", "process"))]
    print(f"| {' | '.join(headings)} |\n{'|---' * len(headings)}|")
    for given in arguments.networks:
        for path in sorted(given.glob("*.uai")) if given.is_dir() else [given]:
            print(f"| {' | '.join(compare(path, arguments.python, arguments.limit, arguments.folder))} |", flush=True)
    print("\n" + __doc__.split("\n\n")[1])


if __name__ == "__main__":
    work(*sys.argv[2:]) if sys.argv[1:2] == ["--work"] else main()
