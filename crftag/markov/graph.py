"""What a network's scopes alone decide: independence, blankets, parenthood and the order of elimination."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations

from crftag.base.errors import OptionError
from crftag.markov.network import Network


def _neighbours(scopes: Iterable[Sequence[int]]) -> defaultdict[int, set[int]]:
    neighbours = defaultdict[int, set[int]](set)
    for scope in scopes:
        for a, b in combinations(scope, 2):
            neighbours[a].add(b)
            neighbours[b].add(a)
    return neighbours


def _reach(starts: Iterable[int], links: Mapping[int, Iterable[int]], blocked: Collection[int] = ()) -> set[int]:
    reached = set(starts)
    pending = list(reached)
    while pending:
        found = {other for other in links[pending.pop()] if other not in reached and other not in blocked}
        reached |= found
        pending += found
    return reached


def blanket(network: Network, variable: int) -> list[int]:
    """The variables that share a factor with this one: in a Bayesian network, parents, children and their parents."""
    return sorted({other for scope in network.scopes if variable in scope for other in scope} - {variable})


def independent(network: Network, these: Collection[int], those: Collection[int], given: Collection[int] = ()) -> bool:
    """Whether the graph makes `these` independent of `those`. In a Bayesian network this is d-separation."""
    if both := {*these, *those} & {*given}:
        raise OptionError(f"variable {min(both)} is both asked about and given; drop one of the two")
    scopes = network.scopes
    if network.bayesian:  # D-separation is separation in the moral graph of the ancestors.
        families = {scope[-1]: scope for scope in scopes}
        scopes = [families[variable] for variable in _reach([*these, *those, *given], families)]
    return _reach(these, _neighbours(scopes), set(given)).isdisjoint(those)


def find_children(scopes: Sequence[Sequence[int]]) -> dict[int, int]:
    """The variable that each factor of a Bayesian network is the conditional table of, wherever its scope lists it.

    It is the only one left once the parents have tables. Factors on a cycle, or repeating a child, are left out.
    """
    waiting = [set(scope) for scope in scopes]  # [factor]: its variables that have no table yet.
    factors = defaultdict(list)
    for factor, scope in enumerate(scopes):
        for variable in scope:
            factors[variable].append(factor)
    children = {}
    ready = [factor for factor, scope in enumerate(scopes) if len(scope) == 1]
    for factor in ready:  # The list grows meanwhile.
        if waiting[factor]:
            children[factor] = child = waiting[factor].pop()
            for other in factors[child]:
                waiting[other].discard(child)
                if len(waiting[other]) == 1:
                    ready.append(other)
    return children


def _connect(group: set[int], near: Mapping[int, set[int]], fill: dict[int, int]) -> set[int]:
    """Join each two of `group` and keep `fill` true. Returns the common neighbours of the pairs that were joined."""
    changed = set()
    for a, b in combinations(group, 2):
        if b in near[a]:
            continue
        common = near[a] & near[b]
        changed |= common
        for other in common:
            fill[other] -= 1
        for one, other in (a, b), (b, a):
            fill[one] += len(near[one]) - len(common)  # The new neighbour is not joined to these.
            near[one].add(other)
    return changed


def min_fill(variables: Iterable[int], scopes: Iterable[Sequence[int]]) -> Iterator[tuple[int, set[int]]]:
    """Each variable with its neighbours when it is eliminated, which joins them all to one another.

    A variable's fill is the number of edges that this would add. The next has the least fill, and then the fewest
    neighbours: the greedy heuristic of Koller and Friedman, "Probabilistic Graphical Models" (2009), section 9.4.3.
    """
    near = _neighbours(scopes)
    fill = {v: sum(len(near[v]) - 1 - len(near[v] & near[u]) for u in near[v]) // 2 for v in variables}
    heap = sorted((edges, len(near[v]), v) for v, edges in fill.items())
    while heap:
        edges, degree, variable = heapq.heappop(heap)
        if fill.get(variable) != edges or len(near[variable]) != degree:
            continue  # The variable is gone, or has a newer entry in the heap.
        around = near[variable]
        yield variable, around
        changed = set(around)
        if edges:
            changed |= _connect(around, near, fill)
        for other in around:
            fill[other] -= len(near[other]) - degree  # Its neighbours that were not joined to the variable.
            near[other].remove(variable)
        del fill[variable]
        for other in changed - {variable}:
            heapq.heappush(heap, (fill[other], len(near[other]), other))
