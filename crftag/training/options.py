"""Training settings, with the defaults, ranges and help texts that the command line and the API share."""

import math
from dataclasses import dataclass, field, fields
from numbers import Integral, Real
from typing import Any, Self

from crftag.base.errors import OptionError
from crftag.training.trainers import EVERY_TRAINER, TRAINERS, Trainer, names_of

_LARGEST = 1e30  # Sums of such numbers stay finite in float32.


def _option(default: Any, kind: Any, help: str, low: float = 0, high: float = _LARGEST) -> Any:
    """A field of `Options`. `kind` is a type, or a tuple of choices; `low` and `high` bound a number."""
    return field(default=default, metadata={"kind": kind, "help": help, "low": low, "high": high})


def flag(name: str) -> str:
    """An option's name on the command line."""
    return "--" + name.replace("_", "-")


@dataclass(frozen=True)
class Options:
    """How to train. `Options.of` is the checked way to make one. `TRAINERS` says which trainer uses which."""

    algorithm: str = _option("lbfgs", tuple(TRAINERS), "The trainer.")
    gaussian_variance: float = _option(
        10.0,
        float,
        "Variance of the prior on each weight; smaller is stronger, inf is none. --features ner makes it 3, "
        "and --format spans 100.",
        low=1e-9,
        high=math.inf,
    )
    l1: float = _option(0.0, float, "L1 penalty, on top of the Gaussian prior; gives a small model.")
    iterations: int | None = _option(None, int, "The most iterations. Default: 1000; for sgd and perceptron, 5 to 100.")
    tolerance: float | None = _option(
        None,
        float,
        "Stop once the objective seems this near its optimum, relatively. Default: 0.001; with --features, 0.01 to "
        "0.05; with --orders, near enough to end below Mallet's objective.",
    )
    orders: tuple[int, ...] | None = _option(
        None, tuple, "Use Mallet's model, with features on these label n-grams: 1, 0,1, 0,1,2..."
    )
    weights: str | None = _option(
        None,
        ("sparse", "some-dense", "dense"),
        "Which feature weights exist, as in Mallet. Default: some-dense with --orders, otherwise sparse.",
    )
    all_weights: bool = _option(False, bool, "Allow negative evidence: the same as --weights dense.")
    min_count: int = _option(1, int, "Drop features seen fewer times than this.")
    default_label: str = _option("O", str, "The label outside entities, and before the first token.")
    forbidden: str | None = _option(None, str, "Rule out label pairs 'A,B' that match this regex.")
    allowed: str | None = _option(None, str, "Rule out label pairs 'A,B' that do not match this regex.")
    fully_connected: bool = _option(True, bool, "If false, rule out label pairs that the data lacks.")
    well_formed: bool = _option(
        True, bool, "With B-/I- labels, rule out ill-formed pairs that the data lacks (default model only)."
    )
    all_transitions: bool | None = _option(
        None,
        bool,
        "If false, label pairs that the data lacks score 0. Default: true, but with over 128 labels, "
        "not for pairs of rare ones.",
    )
    end_weights: bool = _option(
        True, bool, "If false, learn no weights for a sequence's start and end, which CRFsuite and Wapiti lack."
    )
    partial: bool = _option(False, bool, "Read '?' as an unknown label and 'A|B' as a choice.")
    centred_prior: bool = _option(False, bool, "With --init, hold every weight to its old value by the same variance.")
    feature_induction: bool = _option(False, bool, "Add the most useful conjunctions of nearby features.")
    smoothing: float = _option(1.0, float, "Added to every count.", low=1e-9)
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
                values[name] = _checked(name, value, known[name]["kind"], known[name]["low"], known[name]["high"])
        self = cls(**values)
        for name, value in values.items():
            is_switch_left_off = value is False and getattr(cls, name) is False
            if not is_switch_left_off:
                self.require(name)
        if self.all_weights and self.weights not in (None, "dense"):
            raise OptionError(f'`all_weights` conflicts with `weights="{self.weights}"`; give one of them')
        if self.orders and not self.end_weights:
            raise OptionError("`end_weights=False` conflicts with `orders`; give one of them")
        if self.centred_prior and self.feature_induction:
            raise OptionError("`centred_prior` conflicts with `feature_induction`; give one of them")
        return self

    @property
    def trainer(self) -> Trainer:
        return TRAINERS[self.algorithm]

    def uses(self, name: str) -> bool:
        """Whether an option, or `init`, `dev` or `unlabelled`, applies to the chosen trainer."""
        return name in EVERY_TRAINER or name in self.trainer.settings

    def require(self, name: str) -> None:
        """Refuse a setting that the chosen trainer would ignore."""
        if not self.uses(name):
            users = names_of(lambda trainer: name in trainer.settings)
            raise OptionError(f'`{name}` does not apply to `algorithm="{self.algorithm}"`; it is for {users}')

    @property
    def support(self) -> str:
        """The value of `weights` that is in force."""
        if self.all_weights or self.trainer.counting:
            return "dense"
        return self.weights or ("some-dense" if self.orders else "sparse")

    def in_force(self) -> dict[str, Any]:
        """The settings that the chosen trainer uses, as JSON values."""
        values = {item.name: getattr(self, item.name) for item in fields(self) if self.uses(item.name)}
        return {name: "inf" if value == math.inf else value for name, value in values.items()}


def _is_number(value: Any, kind: type) -> bool:
    """Python counts True as 1, but nobody who writes it means a number."""
    return isinstance(value, Integral if kind is int else Real) and not isinstance(value, bool)


def _checked(name: str, value: Any, kind: Any, low: float, high: float) -> Any:
    if kind is tuple:
        return _orders(value)
    if kind in (int, float):
        if _is_number(value, kind) and low <= value <= high:
            return kind(value)
        wanted = f"a whole number of at least {low:g}" if kind is int else f"a number of at least {low:g}"
    elif isinstance(kind, tuple):
        if isinstance(value, str) and value in kind:
            return value
        wanted = "one of " + ", ".join(kind)
    elif isinstance(value, kind):
        return value
    else:
        wanted = "true or false" if kind is bool else "text"
    raise OptionError(f"`{name}` must be {wanted}, not {value!r}")


def _orders(value: Any) -> tuple[int, ...]:
    """Orders from a number, some numbers, or text such as "0,1"."""
    try:
        items = str(value).split(",") if isinstance(value, (str, Integral)) else value
        orders = tuple(int(str(item)) for item in items)  # By way of text, so that 1.5 and True are refused.
    except (TypeError, ValueError):
        orders = ()
    if not orders or orders[0] < 0 or list(orders) != sorted(set(orders)):
        raise OptionError(f"`orders` must be ascending whole numbers from 0 up, such as 1 or 0,1,2, not {value!r}")
    return orders
