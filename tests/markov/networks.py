"""Random small networks, and their distributions by enumeration."""

import itertools

import numpy as np

from crftag.markov.network import Network


def with_random_tables(rng, sizes, scopes, scale=1.0, zeros=0.0):
    tables = [rng.normal(0, scale, [sizes[v] for v in scope]) for scope in scopes]
    tables = [np.where(rng.random(table.shape) < zeros, -np.inf, table) for table in tables]
    return Network.from_tables(sizes, zip(scopes, tables), log=True)


def random_network(rng, **settings):
    n = rng.integers(1, 7)
    scopes = [rng.permutation(n)[: rng.integers(4)] for _ in range(rng.integers(9))]
    return with_random_tables(rng, rng.integers(1, 4, n), scopes, **settings)


def random_forest(rng, **settings):
    """Each factor meets the earlier ones in at most one variable."""
    order, scopes = rng.permutation(7), []
    for start, stop in itertools.pairwise(sorted({1, 7, *rng.integers(2, 7, 4)})):
        scopes.append(rng.permutation([*order[start:stop], *rng.choice(order[:start], int(rng.random() < 0.9))]))
    scopes += [[v] for v in rng.choice(7, 3)]
    scopes = [scopes[k] for k in rng.permutation(len(scopes))]
    return with_random_tables(rng, rng.integers(1, 4, 7), scopes, **settings)


def random_bayesian(rng, n=5):
    sizes, order = rng.integers(2, 4, n), rng.permutation(n)
    scopes = [[*order[:k][rng.random(k) < 0.4], order[k]] for k in range(n)]
    tables = [rng.dirichlet(np.full(sizes[scope[-1]], 2), sizes[scope[:-1]]) for scope in scopes]
    return Network.from_tables(sizes, zip(scopes, tables), bayesian=True)


def random_evidence(rng, network):
    return {v: int(rng.integers(size)) for v, size in enumerate(network.sizes) if rng.random() < 0.25}


def scores(network, evidence=None):
    """The log potential of every assignment, with an axis for each variable."""
    states, total = np.indices(network.sizes), np.zeros(network.sizes)
    for factor, scope in enumerate(network.scopes):
        total += network.log_table(factor)[tuple(states[v] for v in scope)]
    for variable, state in (evidence or {}).items():
        total[states[variable] != state] = -np.inf
    return total


def joint(network, evidence=None):
    total = scores(network, evidence)
    return np.exp(total - np.logaddexp.reduce(total, axis=None))


def margin(table, keep):
    return table.sum(axis=tuple(set(range(table.ndim)) - set(keep)), keepdims=True)


def draw(rng, network, count):
    table = joint(network)
    return np.column_stack(np.unravel_index(rng.choice(table.size, count, p=table.ravel()), table.shape))
