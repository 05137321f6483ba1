"""CRFsuite's algorithms and parameters, and the options of training that they stand for."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from crftag.base.errors import OptionError

_NO_EFFECT = "Has no effect in crftag."
_SGD_TOLERANCE = 1e-3  # Its passes are noisy, so it cannot tell when it is nearer than this to the optimum.


class Parameter(NamedTuple):
    default: Any  # Its type is the parameter's.
    help: str = _NO_EFFECT


class Algorithm(NamedTuple):
    trainer: str  # crftag's name for it.
    parameters: dict[str, Parameter]


_FEATURES = {
    "feature.minfreq": Parameter(0.0, "Drop attributes that are seen fewer times than this."),
    "feature.possible_states": Parameter(False, "Give each attribute a weight for every label."),
    "feature.possible_transitions": Parameter(False, "Give every pair of labels a weight."),
}
_C2 = Parameter(1.0, "The weight of the squared L2 norm in the objective.")
_MOST_ITERATIONS = "The most iterations."
_DELTA = "If it is set, stop once the objective seems this near its optimum, relatively."

ALGORITHMS = {
    "lbfgs": Algorithm(
        "lbfgs",
        _FEATURES
        | {
            "c1": Parameter(0.0, "The weight of the L1 norm in the objective."),
            "c2": _C2,
            "max_iterations": Parameter(2**31 - 1, _MOST_ITERATIONS),
            "num_memories": Parameter(6),
            "epsilon": Parameter(1e-5),
            "period": Parameter(10),
            "delta": Parameter(1e-5, _DELTA),
            "linesearch": Parameter("MoreThuente"),
            "max_linesearch": Parameter(20),
        },
    ),
    "l2sgd": Algorithm(
        "sgd",
        _FEATURES
        | {
            "c2": _C2,
            "max_iterations": Parameter(1000, _MOST_ITERATIONS),
            "period": Parameter(10),
            "delta": Parameter(1e-6, _DELTA),
            "calibration.eta": Parameter(0.1),
            "calibration.rate": Parameter(2.0),
            "calibration.samples": Parameter(1000.0),
            "calibration.candidates": Parameter(10),
            "calibration.max_trials": Parameter(20),
        },
    ),
    "ap": Algorithm(
        "perceptron", _FEATURES | {"max_iterations": Parameter(100, _MOST_ITERATIONS), "epsilon": Parameter(0.0)}
    ),
}


def algorithm_named(name: object) -> str:
    """The key of `ALGORITHMS` that a name spells."""
    key = str(name).lower().replace("averaged-perceptron", "ap")
    if key not in ALGORITHMS:
        raise OptionError(f"crftag lacks the algorithm {name!r}; give one of {', '.join(ALGORITHMS)}")
    return key


def parameter_named(algorithm: str, name: str, spelt: str | None = None) -> Parameter:
    parameters = ALGORITHMS[algorithm].parameters
    if name not in parameters:
        raise OptionError(f"`{spelt or name}` does not apply to the algorithm {algorithm!r}; leave it out")
    return parameters[name]


def checked(algorithm: str, name: str, value: Any, spelt: str | None = None) -> Any:
    """A value in its parameter's type. As in CRFsuite, a number may be given as text.

    Messages call it `spelt`, if the caller has another name for it.
    """
    kind = type(parameter_named(algorithm, name, spelt).default)
    if kind is str:
        return str(value)
    least = 1 if name == "max_iterations" else 0
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not least <= number < math.inf:
        raise OptionError(f"`{spelt or name}` must be a number of at least {least}, not {value!r}")
    return kind(number)


def options_of(algorithm: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """The options of `crftag.train` that give CRFsuite's model and objective. `given` has `checked` values."""
    trainer, parameters = ALGORITHMS[algorithm]
    values = {name: parameter.default for name, parameter in parameters.items()} | dict(given)
    options = {
        "algorithm": trainer,
        "iterations": values["max_iterations"],
        "l1": values.get("c1"),
        "tolerance": given.get("delta", _SGD_TOLERANCE if trainer == "sgd" else None),
        "min_count": math.ceil(values["feature.minfreq"]),
        "all_weights": values["feature.possible_states"],
        "all_transitions": values["feature.possible_transitions"],
        "well_formed": False,
        "end_weights": False,
    }
    if "c2" in values:
        options["gaussian_variance"] = 1 / (2 * values["c2"]) if values["c2"] else math.inf
    return options
