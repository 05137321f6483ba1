"""How input becomes features. A model stores its recipe, so tagging cannot disagree with training."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from crftag.formats.names import FORMATS

if TYPE_CHECKING:
    from crftag.features.lexicons import Lexicon
    from crftag.features.templates import Rule

MOST_COLUMNS = 999_999


@dataclass(frozen=True, eq=False)
class Recipe:
    """Columns are counted from 0, as they are in a file that has its labels."""

    format: str = "mallet"
    default_label: str = "O"  # The label of tokens outside any entity.
    mallet_splitting: bool = False  # Cut fields at each single space, as SimpleTagger does.
    count_repeats: bool = False  # A feature that a token repeats counts each time.
    first_field_only: bool = False  # The token itself is the only feature.
    token_column: int = 0
    label_column: int = -1  # -1 is the last.
    fields_are_features: bool = True  # Besides those that the template makes.
    template: str = ""
    feature_set: str = ""  # The built-in set that the template comes from.
    lexicon_names: list[str] = field(default_factory=list)  # Lexicon k has the tables whose names start with "k.".
    tables: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # Bulky parts, stored as flat arrays.
    # What the training data was like, by which other input is judged. 0 is unknown.
    fewest_columns: int = 0
    most_columns: int = 0
    prose: bool = False

    @cached_property
    def rules(self) -> tuple["Rule", ...]:
        if not self.template:
            return ()
        from crftag.features.templates import parse_template  # Here, since most runs have no template to pay for.

        return parse_template(self.template)

    @cached_property
    def lexicons(self) -> dict[str, "Lexicon"]:
        if not self.lexicon_names:
            return {}
        from crftag.features.lexicons import Lexicon

        return {
            name: Lexicon(
                {key.partition(".")[2]: table for key, table in self.tables.items() if key.startswith(f"{k}.")}
            )
            for k, name in enumerate(self.lexicon_names)
        }

    @property
    def on_pairs(self) -> bool:
        """Whether some features belong on pairs of labels, so that the model needs the orders 0 and 1.

        Those whose names start with B or b then belong on pairs only, with * on both, and the rest on labels only.
        """
        return any(rule.on_pairs for rule in self.rules)

    @property
    def needs_only_words(self) -> bool:
        """Whether the features can be made from raw text."""
        words_were_all = self.first_field_only or 0 < self.most_columns <= 2
        return (words_were_all or not self.fields_are_features) and all(
            rule.columns <= {self.token_column} for rule in self.rules
        )

    def field_of(self, column: int) -> int:
        """Where a column is among a token's fields, which leave out the label."""
        return column - (0 <= self.label_column < column)

    def settings(self) -> dict[str, Any]:
        """Everything but `tables`, as JSON values."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "tables"}

    @classmethod
    def restore(cls, settings: Mapping[str, Any], tables: Mapping[str, NDArray[Any]]) -> Self:
        """The recipe that a model file describes. Raises ValueError or InputError if it is not a valid one."""
        defaults = cls().settings()
        if any(name not in defaults or type(value) is not type(defaults[name]) for name, value in settings.items()):
            raise ValueError("its recipe has an unknown setting")
        self = cls(**settings, tables=tables)
        "".join([self.template, self.default_label, *self.lexicon_names]).encode()
        last = 9 if self.format == "conllu" else MOST_COLUMNS
        if not (
            self.format in FORMATS
            and 0 <= self.token_column <= last
            and -(self.format != "conllu") <= self.label_column <= last
            and 0 <= self.fewest_columns <= self.most_columns < 1 << 32
            and len(self.lexicons) == len(self.lexicon_names)
            and (self.rules or self.fields_are_features)
        ):
            raise ValueError("impossible recipe")
        return self
