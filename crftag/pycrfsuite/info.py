"""What a model holds, as python-crfsuite's `Tagger.info` and `Tagger.dump` give it."""

from collections.abc import Iterator
from typing import NamedTuple

from crftag.crf.model import Model
from crftag.store.chains import pair_biases
from crftag.store.crfsuite import HEADER, HEADER_FIELDS

Weights = dict[tuple[str, str], float]


def state_features(model: Model) -> Weights:
    """The weight of each (attribute, label) that has one."""
    names = model.features.to_list()
    triples = zip(model.owners.tolist(), model.sets.tolist(), model.feature_weights.tolist())
    return {(names[feature], model.labels[label]): weight for feature, label, weight in triples if weight}


def transitions(model: Model) -> Weights:
    """The weight of each (label, next label) that has one."""
    rows = zip(model.labels, pair_biases(model).tolist())
    return {(label, following): weight for label, row in rows for following, weight in zip(model.labels, row) if weight}


def _header_text(name: str, value: bytes | int) -> str:
    if isinstance(value, bytes):
        return value.decode()
    return f"0x{value:X}" if name.startswith("off_") else str(value)


class ParsedDump(NamedTuple):
    header: dict[str, str]
    labels: dict[str, str]  # Each one's number, as text.
    attributes: dict[str, str]
    transitions: Weights
    state_features: Weights

    @classmethod
    def of(cls, model: Model, file_start: bytes) -> "ParsedDump":
        """The model of the CRFsuite file that starts so. As in a dump, the weights have six decimals."""
        header = zip(HEADER_FIELDS, HEADER.unpack_from(file_start))
        return cls(
            header={name: _header_text(name, value) for name, value in header},
            labels={label: str(number) for number, label in enumerate(model.labels)},
            attributes={name: str(number) for number, name in enumerate(model.features.to_list())},
            transitions={pair: round(weight, 6) for pair, weight in transitions(model).items()},
            state_features={pair: round(weight, 6) for pair, weight in state_features(model).items()},
        )

    def lines(self) -> Iterator[str]:
        """The text of `crfsuite dump`."""
        sections = {
            "FILEHEADER": (f"{name}: {value}" for name, value in self.header.items()),
            "LABELS": (f"{number:>5}: {name}" for name, number in self.labels.items()),
            "ATTRIBUTES": (f"{number:>5}: {name}" for name, number in self.attributes.items()),
            "TRANSITIONS": (f"(1) {a} --> {b}: {weight:f}" for (a, b), weight in self.transitions.items()),
            "STATE_FEATURES": (f"(0) {a} --> {b}: {weight:f}" for (a, b), weight in self.state_features.items()),
        }
        for title, lines in sections.items():
            yield f"{title} = {{\n"
            yield from (f"  {line}\n" for line in lines)
            yield "}\n\n"
