"""What the models of CRFsuite, CRF++ and Wapiti share: a first-order chain with no weights for its start or end.

Where their features come from rules, each has a run of weights: one for each label if its name starts with U or u, one
for each pair with B or b, and both with *.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from crftag.base import limits
from crftag.base.errors import InputError, ModelError
from crftag.containers.alphabet import Alphabet
from crftag.containers.raw_bytes import texts_of
from crftag.containers.strings import interleave, pack
from crftag.crf.model import Model
from crftag.features.dialects import bias_rule
from crftag.features.recipe import Recipe
from crftag.kernels.arrays import Doubles, Floats, Longs, offsets_of
from crftag.kernels.text.interning import Strings
from crftag.store.checked import Impossible, checked_features, checked_topology, model_from_weights, require

_BYTES_PER_FILE_BYTE = 24  # At the peak of reading a file whose lines are short.


class Weights(NamedTuple):
    """Weights in any order. A label's set is its number, and a pair's follows: labels * (1 + previous) + label."""

    owners: Longs
    sets: Longs
    values: Doubles


def require_room(data: bytes) -> None:
    limits.require_memory(_BYTES_PER_FILE_BYTE * len(data), "reading the model", "use a machine with more")


def checked_names(names: Strings, part: str) -> Alphabet:
    """Distinct strings of any bytes."""
    texts = texts_of(names)
    return checked_features(interleave([texts]), texts.ends - texts.starts, part)


def recipe_of(dialect: str, template: str) -> Recipe:
    """The recipe of a tool's template. Without one, the fields are the features."""
    return Recipe(
        template=template, dialect=dialect, fields_are_features=not template, count_repeats=True, normalise=False
    )


def checked_recipe(dialect: str, rules: Sequence[str]) -> Recipe:
    require(all(rule and "\n" not in rule for rule in rules), "template")
    recipe = recipe_of(dialect, "".join(f"{rule}\n" for rule in rules))
    try:
        require(len(recipe.rules) == len(rules), "template")
    except InputError as error:
        raise Impossible(f"in its template, {error.message.partition('; ')[0]}") from None
    return recipe


class Runs(NamedTuple):
    """Each feature's run of weights."""

    first_sets: Longs
    sizes: Longs


def weight_runs(names: Strings, n_labels: int) -> Runs:
    kinds = np.where(names.ends > names.starts, names.data[names.starts], 0)
    on_labels = np.isin(kinds, list(b"Uu*"))
    on_pairs = np.isin(kinds, list(b"Bb*"))
    return Runs(np.where(on_labels, 0, n_labels), np.where(on_labels, n_labels, 0) + np.where(on_pairs, n_labels**2, 0))


def chain_model(
    labels: Alphabet, features: Alphabet, weights: Weights, bias_owner: int | None, recipe: Recipe, read_from: str
) -> Model:
    """The model of these weights. Those of `bias_owner` are on pairs, and apply at every token."""
    topology = checked_topology(labels.to_list(), (0, 1) if recipe.on_pairs else (0,))
    owners, sets, values = weights
    require((np.abs(values) <= limits.WEIGHT).all(), "weights")
    is_bias = owners == bias_owner
    biases = np.bincount(sets[is_bias], values[is_bias], topology.n_sets).astype(np.float64)
    kept = ~is_bias & (values != 0) & ((sets < len(labels)) | recipe.on_pairs)
    return model_from_weights(
        topology,
        features,
        owners=owners[kept],
        sets=sets[kept],
        values=values[kept],
        biases=biases,
        final=np.zeros(topology.n_states),
        recipe=recipe,
        read_from=read_from,
    )


def bias_feature(features: Alphabet, recipe: Recipe) -> int | None:
    """The feature that the recipe's `bias_rule` makes, if it has both."""
    rule = bias_rule(recipe.rules)
    number = -1 if rule is None else int(features.find(pack(rule.literals))[0])
    return None if number < 0 else number


def pair_biases(model: Model) -> Floats:
    """[previous, label]"""
    n_labels = len(model.labels)
    return model.biases[n_labels : n_labels * (1 + n_labels)].reshape(n_labels, n_labels)


def with_bias_feature(model: Model, name: str) -> Model:
    """The model as the tools hold it: only its weights that are not 0, and its biases as a last feature's."""
    model = model.keeping(model.feature_weights != 0)
    features = model.features.copy()
    features.add(pack([name]))
    values = pair_biases(model).ravel()
    return replace(
        model,
        features=features,
        starts=np.append(model.starts, model.starts[-1] + len(values)),
        sets=np.append(model.sets, np.arange(len(values)) + len(model.labels)).astype(np.int32),
        weights=np.concatenate([model.feature_weights, values, np.zeros_like(model.biases), model.final]),
    )


def positions_in_runs(model: Model) -> tuple[Longs, Longs]:
    """With the runs laid end to end: where each starts, and then their end; and where each feature weight is."""
    runs = weight_runs(model.features.strings, len(model.labels))
    starts = offsets_of(runs.sizes)
    return starts, (starts[:-1] - runs.first_sets)[model.owners] + model.sets


def unfit(tool: str, reason: str) -> ModelError:
    return ModelError(f"{tool} cannot hold this model: {reason}")


def require_plain_chain(model: Model, tool: str) -> None:
    """Refuse a model that has more than these tools' do, with every training option that avoids that."""
    topology = model.topology
    n_labels = topology.n_labels
    if topology.is_mallet or model.biases[:n_labels].any():
        raise unfit(tool, "it is Mallet's model, an HMM or naive Bayes; train a CRF without `orders`")
    options = model.origin.get("options")
    if not isinstance(options, dict):
        options = {}
    extras = {}  # What it has, and the option that avoids it.
    unwanted = []  # The options to leave out.
    if model.final.any() or model.biases[-n_labels:].any() or (model.sets >= topology.n_sets - n_labels).any():
        extras["start and end weights"] = "`end_weights=False`"
    if not topology.connected.all():
        extras["label pairs that are ruled out"] = "`well_formed=False`"
        unwanted += [f"`{name}`" for name in ("forbidden", "allowed") if options.get(name)]
        if options.get("fully_connected") is False:
            unwanted.append("`fully_connected`")
    if model.recipe.vector_rules:
        extras["word vectors"] = '`vectors="none"`'
    if model.recipe.context_window:
        extras["document context"] = '`context="none"`'
    if model.recipe.bioes:
        extras["BIOES inside"] = "`bioes=False`"
    if len(model.conjunctions):
        extras["induced conjunctions"] = ""
        unwanted.append("`feature_induction`")
    if extras:
        remedies = {"with": " ".join(extras.values()).strip(), "without": " or ".join(unwanted)}
        remedy = " and ".join(f"{word} {named}" for word, named in remedies.items() if named)
        raise unfit(tool, f"it has {', '.join(extras)}; train it {remedy}")
