"""Training settings: each name, default, range and help text once, for the command line and the API."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from crftag.base.errors import OptionError

BATCH = ("lbfgs", "cg")
GRADIENT = (*BATCH, "sgd")
ITERATIVE = (*GRADIENT, "perceptron")
ALGORITHMS = (*ITERATIVE, "hmm", "naive-bayes")


def _option(default: Any, kind: Any, help: str, applies: tuple[str, ...] = ALGORITHMS, low: float = 0) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help, "applies": applies, "low": low})


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """How to train. `Options.of` is the checked way to make one."""

    algorithm: str = _option("lbfgs", ALGORITHMS, "The trainer.")
    gaussian_variance: float = _option(
        10.0, float, "Variance of the prior on each weight; smaller is stronger, inf is none.", GRADIENT, low=1e-9
    )
    l1: float = _option(0.0, float, "L1 penalty, on top of the Gaussian prior; gives a small model.", ("lbfgs",))
    iterations: int | None = _option(
        None, int, "The most iterations. Default: 1000; for sgd and perceptron, 5 to 100.", (*ITERATIVE, "hmm")
    )
    tolerance: float | None = _option(
        None,
        float,
        "Stop once the objective seems this near its optimum, relatively. Default: 0.001; with --orders, near enough "
        "to end below Mallet's objective.",
        (*BATCH, "hmm"),
    )
    orders: tuple[int, ...] | None = _option(
        None, tuple, "Use Mallet's model, with features on these label n-grams: 1, 0,1, 0,1,2...", ITERATIVE
    )
    weights: str | None = _option(
        None,
        ("sparse", "some-dense", "dense"),
        "Which feature weights exist, as in Mallet. Default: some-dense with --orders, otherwise sparse.",
        ITERATIVE,
    )
    all_weights: bool = _option(False, bool, "Allow negative evidence: the same as --weights dense.", ITERATIVE)
    min_count: int = _option(1, int, "Drop features seen fewer times than this.")
    default_label: str = _option("O", str, "The label outside entities, and before the first token.")
    forbidden: str | None = _option(None, str, "Rule out label pairs 'A,B' that match this regex.", ITERATIVE)
    allowed: str | None = _option(None, str, "Rule out label pairs 'A,B' that do not match this regex.", ITERATIVE)
    fully_connected: bool = _option(True, bool, "If false, rule out label pairs that the data lacks.", ITERATIVE)
    well_formed: bool = _option(
        True,
        bool,
        "With B-/I- labels, rule out ill-formed pairs that the data lacks (default model only).",
        (*ITERATIVE, "hmm"),
    )
    all_transitions: bool = _option(True, bool, "If false, label pairs that the data lacks score 0.", ITERATIVE)
    partial: bool = _option(False, bool, "Read '?' as an unknown label and 'A|B' as a choice.", (*GRADIENT, "hmm"))
    centred_prior: bool = _option(False, bool, "With --init, centre the prior on the old weights.", BATCH)
    feature_induction: bool = _option(False, bool, "Add the most useful conjunctions of nearby features.", BATCH)
    smoothing: float = _option(1.0, float, "Added to every count.", ("hmm", "naive-bayes"), low=1e-9)
    seed: int = _option(0, int, "Seed for the order in which online trainers visit sequences.")

    @classmethod
    def of(cls, **given: Any) -> Self:
        """Options from keywords, where None means the default. Refuses any that the chosen trainer does not use."""
        known = {item.name: item.metadata for item in fields(cls)}
        values = {}
        for name, value in given.items():
            if name not in known:
                raise OptionError(f"there is no option {name!r}; the options are {', '.join(known)}")
            if value is not None:
                values[name] = _checked(name, value, known[name]["kind"], known[name]["low"])
        self = cls(**values)
        for name, value in values.items():
            if not self.uses(name) and (value is not False or getattr(cls, name)):
                users = ", ".join(known[name]["applies"])
                raise OptionError(f"{flag(name)} does not apply to --algorithm {self.algorithm}; it is for {users}")
        if self.all_weights and self.weights not in (None, "dense"):
            raise OptionError(f"--all-weights conflicts with --weights {self.weights}; give one of them")
        if self.centred_prior and self.feature_induction:
            raise OptionError("--centred-prior conflicts with --feature-induction; give one of them")
        return self

    def uses(self, name: str) -> bool:
        """Whether an option applies to the chosen trainer."""
        return self.algorithm in self.__dataclass_fields__[name].metadata["applies"]

    @property
    def support(self) -> str:
        """The value of `weights` that is in force."""
        dense = self.all_weights or self.algorithm not in ITERATIVE
        return "dense" if dense else self.weights or ("some-dense" if self.orders else "sparse")

    def in_force(self) -> dict[str, Any]:
        """The settings that the chosen trainer uses, as JSON values."""
        values = {f.name: getattr(self, f.name) for f in fields(self) if self.uses(f.name)}
        return {name: "inf" if value == math.inf else value for name, value in values.items()}


def _checked(name: str, value: Any, kind: Any, low: float) -> Any:
    if kind is tuple:
        return _orders(value)
    if kind in (int, float):
        finite = name != "gaussian_variance"
        if isinstance(value, Integral if kind is int else Real) and low <= value <= (1e30 if finite else math.inf):  # type: ignore[operator]
            return kind(value)
        wanted = f"a {'whole ' * (kind is int)}number of at least {low:g}"
    elif isinstance(kind, tuple):
        if value in kind:
            return value
        wanted = "one of " + ", ".join(kind)
    elif isinstance(value, kind):
        return value
    else:
        wanted = "true or false" if kind is bool else "text"
    raise OptionError(f"{flag(name)} must be {wanted}, not {value!r}")


def _orders(value: Any) -> tuple[int, ...]:
    try:
        orders = tuple(int(k) for k in (str(value).split(",") if isinstance(value, (str, Integral)) else value))
    except (TypeError, ValueError):
        orders = ()
    if not orders or orders[0] < 0 or list(orders) != sorted(set(orders)):
        raise OptionError(f"--orders must be ascending whole numbers from 0 up, such as 1 or 0,1,2, not {value!r}")
    return orders
