"""The table of trainers. It names their code and does not import it, so that `--help` loads no NumPy."""

from collections.abc import Callable
from typing import NamedTuple


class Trainer(NamedTuple):
    """What the rest of crftag needs to know of a way to set a model's weights."""

    steps: str
    """`module:function` of a generator that takes a `Problem`, `Options` and `Workers`, and gives `Steps`."""
    settings: frozenset[str]
    """The options that it uses besides those of every trainer, and which of `init`, `dev` and `unlabelled` it takes."""
    minimiser: str | None = None
    """`module:function` of the `Minimiser` that `batch_steps` runs. Only such a trainer can be tuned."""
    online: bool = False
    """An iteration is a pass of small steps, so that by default it makes fewer of them on more data."""
    counting: bool = False
    """It counts features as they are, and gives each a weight for every label."""
    documents: bool = False
    """Each token is a document: its label depends on no other, and a repeated feature counts each time."""
    words_only: bool = False
    """It reads only each token's first field."""


EVERY_TRAINER = frozenset({"algorithm", "min_count", "default_label", "seed"})
_ITERATING = frozenset({"iterations", "dev", "well_formed"})
_SUPPORT = frozenset({"weights", "all_weights", "all_transitions", "end_weights"})
_CRF = _ITERATING | _SUPPORT | {"init", "orders", "forbidden", "allowed", "fully_connected"}
_LIKELIHOOD = _CRF | {"gaussian_variance", "partial", "centred_prior"}
_BATCH = _LIKELIHOOD | {"tolerance", "feature_induction"}
_HMM = _ITERATING | {"smoothing", "tolerance", "partial", "unlabelled"}
_BAYES = frozenset({"smoothing"})

TRAINERS = {
    "lbfgs": Trainer("crftag.training.batch:batch_steps", _BATCH | {"l1"}, "crftag.optimise.lbfgs:lbfgs"),
    "cg": Trainer("crftag.training.batch:batch_steps", _BATCH, "crftag.optimise.cg:conjugate_gradient"),
    "sgd": Trainer("crftag.training.online:sgd_steps", _LIKELIHOOD | {"tolerance"}, online=True),
    "perceptron": Trainer("crftag.training.online:perceptron_steps", _CRF, online=True),
    "hmm": Trainer("crftag.training.counts:hmm_steps", _HMM, counting=True, words_only=True),
    "naive-bayes": Trainer("crftag.training.counts:naive_bayes_steps", _BAYES, counting=True, documents=True),
}


def names_of(chosen: Callable[[Trainer], object]) -> str:
    """Some of the trainers, listed for a message."""
    return ", ".join(name for name, trainer in TRAINERS.items() if chosen(trainer))
