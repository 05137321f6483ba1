"""SimpleTagger's options. The command line is built from them, so this module imports no NumPy."""

import warnings
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

from crftag.base import limits
from crftag.base.errors import CrftagWarning, OptionError
from crftag.training.options import Options, flag

SHARED_DEFAULTS: dict[str, Any] = {
    "iterations": 500,
    "gaussian_variance": 10.0,
    "orders": "1",
    "forbidden": None,
    "allowed": None,
    "default_label": "O",
    "fully_connected": True,
    "weights": "some-dense",
    "feature_induction": False,
}
"""Mallet's default for each field of `Options` that SimpleTagger has. Types, ranges and help are those of `Options`."""

_STRUCTURE = ("orders", "default_label", "forbidden", "allowed", "fully_connected")


def _option(default: Any, kind: type, help: str) -> Any:
    return field(default=default, metadata={"kind": kind, "help": help})


@dataclass(frozen=True)
class Settings:
    """One run of SimpleTagger. Each field that has help is an option of that name."""

    files: tuple[str, ...]
    model_file: str | None
    encoding: str
    shared: dict[str, Any]  # A value for each of `SHARED_DEFAULTS`.
    train: bool = _option(False, bool, "Train on FILE.")
    test: str | None = _option(None, str, "Evaluate: lab, perclass or seg=START.CONTINUE,...")
    training_proportion: float = _option(0.5, float, "With --train and --test but no FILE2, the share to train on.")
    random_seed: int = _option(0, int, "Seed for that split.")
    continue_training: bool = _option(False, bool, "Start from MODEL, and replace it.")
    viterbi_output: bool = _option(False, bool, "Write the data's labels to *.viterbi at every 10th iteration.")
    n_best: int = _option(1, int, "How many answers to print.")
    include_input: bool = _option(False, bool, "Print each token's features after its labels.")

    def __post_init__(self) -> None:
        most_files = 2 if self.train and self.test is not None else 1
        if len(self.files) > most_files:
            raise OptionError(f"{self.files[-1]} would not be read; give one file, or two with --train true and --test")
        if self.model_file is None and (self.continue_training or not self.train):
            raise OptionError("there is no model to load; give --model-file, or --train true to make one")
        if not 0 <= self.training_proportion <= 1:
            raise OptionError("--training-proportion must be from 0 to 1")
        if not 0 <= self.n_best <= limits.N_BEST:
            raise OptionError(f"--n-best must be from 0 to {limits.N_BEST:,}")

    def training_options(self) -> Options:
        """The library's options. Those that Mallet leaves unused go back to their defaults, with a warning."""
        given = Options.of(**self.shared)
        unused: tuple[str, ...]
        if self.continue_training:
            unused = _STRUCTURE
            reason = "with --continue-training, which keeps the model's states"
        elif given.orders == (0,):
            unused = ("fully_connected",)
            reason = "with --orders 0"
        else:
            return given
        used = Options.of(**self.shared | {name: SHARED_DEFAULTS[name] for name in unused})
        if ignored := [flag(name) for name in unused if getattr(given, name) != getattr(used, name)]:
            warnings.warn(f"as in Mallet, {', '.join(ignored)} is ignored {reason}", CrftagWarning, stacklevel=1)
        return used


class Declared(NamedTuple):
    name: str
    kind: type | tuple[str, ...]  # A type, or the choices.
    default: Any
    help: str


def declared_options() -> list[Declared]:
    """Each option of `Settings`, then each that is shared with `Options`."""
    own = [(item, item.default) for item in fields(Settings) if item.metadata]
    shared = [(item, SHARED_DEFAULTS[item.name]) for item in fields(Options) if item.name in SHARED_DEFAULTS]
    # Where the help of `Options` ends by describing crftag's default, that does not hold here.
    return [
        Declared(item.name, item.metadata["kind"], default, item.metadata["help"].partition(" Default:")[0])
        for item, default in own + shared
    ]
