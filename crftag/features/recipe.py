"""How rows become features. A model stores its recipe, so tagging cannot disagree with training."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, field, fields, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from numpy.typing import NDArray

from crftag.base.errors import InputError, quote
from crftag.features.token_rules import TokenRules
from crftag.formats.layout import STORED, Layout

if TYPE_CHECKING:
    from crftag.features.lexicons import Lexicon
    from crftag.features.templates import Rule
    from crftag.features.word_vectors import VectorFeatures

OWN_VECTORS = "vectors."
"""Starts the names of the tables that hold a user's word vectors."""

# Far beyond any use, and low enough that a model file cannot make memory grow or scores overflow.
_WIDEST_WINDOW = 100_000
_HEAVIEST_VOTE = 100.0


@dataclass(frozen=True)
class Seen:
    """What the training data was like, by which other input is judged. A row's columns are its fields and label."""

    fewest_columns: int = 0  # 0 if unknown, as it is for another tool's model.
    most_columns: int = 0
    prose: bool = False  # Its lines read as running text.


@dataclass(frozen=True, eq=False)
class Recipe:
    """The features of a model. The template's columns are those of `layout`."""

    layout: Layout = field(default_factory=Layout)  # Of the training data, and by default of other input.
    seen: Seen = Seen()
    default_label: str = "O"  # The label of tokens outside any entity.
    fields_are_features: bool = True  # Besides those that the template makes.
    first_field_only: bool = False  # Of the fields, only the token itself is a feature.
    count_repeats: bool = False  # A feature that a token repeats counts each time.
    normalise: bool = True  # Compose the accents (NFC) of a field that is not a feature as it is typed.
    template: str = ""
    dialect: str = ""  # The tool whose rules make the features, if it is one of `dialects.DIALECTS` and not crftag.
    feature_set: str = ""  # The built-in set that the template comes from.
    context_window: int = 0  # How many tokens back a word's earlier mentions are seen. 0 is no document context.
    vote_weight: float = 0.0  # The most that their labels can add to a label's score.
    bioes: bool = False  # The model's labels are BIOES, and people give and get BIO.
    splitting: dict[str, Any] = field(default_factory=dict)  # The settings of `TokenRules`, for raw text.
    english_patterns: bool = False  # In raw text, the English grammar adds dates, money and its other types.
    lexicon_names: list[str] = field(default_factory=list)  # Lexicon k has the tables whose names start with "k.".
    vector_rules: list[Any] = field(default_factory=list)  # Each has the fields of a `VectorRule`.
    tables: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # Bulky parts, stored as flat arrays.

    @cached_property
    def rules(self) -> tuple["Rule", ...]:
        if not self.template:
            return ()
        if self.dialect:
            from crftag.features.dialects import parse_rules

            return parse_rules(self.template, self.dialect)
        from crftag.features.templates import parse_template  # Here, since most runs have no template to pay for.

        return parse_template(self.template)

    @cached_property
    def lexicons(self) -> dict[str, "Lexicon"]:
        if not self.lexicon_names:
            return {}
        from crftag.features.lexicons import Lexicon

        return {name: Lexicon(self._tables_under(f"{k}.")) for k, name in enumerate(self.lexicon_names)}

    @cached_property
    def vectors(self) -> "VectorFeatures | None":
        if not self.vector_rules:
            return None
        from crftag.features.word_vectors import VectorFeatures

        return VectorFeatures(self.vector_rules, self._tables_under(OWN_VECTORS))

    @property
    def vector_reach(self) -> int | None:
        """The furthest step at which a word's vector is read, if any is."""
        return max((abs(step) for _, step, *_ in self.vector_rules), default=None)

    @cached_property
    def token_rules(self) -> TokenRules:
        return TokenRules.restore(self.splitting)

    def _tables_under(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {key.removeprefix(prefix): table for key, table in self.tables.items() if key.startswith(prefix)}

    @property
    def on_pairs(self) -> bool:
        """Whether some features belong on pairs of labels, so that the model needs the orders 0 and 1.

        Those whose names start with B or b then belong on pairs only, with * on both, and the rest on labels only.
        """
        if self.dialect:
            from crftag.features.dialects import feature_rules

            return self.fields_are_features or any(rule.on_pairs for rule in feature_rules(self.rules))
        return any(rule.on_pairs for rule in self.rules)

    @cached_property
    def columns(self) -> set[int]:
        """The columns that the template reads."""
        return {column for rule in self.rules for column in rule.columns}

    @property
    def lead_in_tokens(self) -> int:
        """How far back context reaches: to the mentions that vote, and then to those that gave them features."""
        return 2 * self.context_window

    @property
    def needs_only_words(self) -> bool:
        """Whether the features can be made from raw text."""
        fields_were_words = self.first_field_only or 0 < self.seen.most_columns <= 2
        return (fields_were_words or not self.fields_are_features) and self.columns <= {self.layout.token_column}

    def with_rules(self, rules: Iterable["Rule"]) -> Self:
        return replace(self, template="".join(f"{rule}\n" for rule in rules))

    def for_layout(self, layout: Layout) -> Self:
        """The recipe that makes the same features from input that is laid out in another way."""
        old = self.layout
        if replace(layout.stored(), label_key=old.label_key, mallet_splitting=old.mallet_splitting) == old:
            return self
        moves = {}
        if old.header and layout.header:
            moves = {column: _namesake(column, old, layout) for column in self.columns - {old.token_column}}
        elif self.feature_set:
            moves = {old.tag_column: layout.tag_column}
        moves[old.token_column] = layout.token_column
        moved = self.with_rules(rule.renumbered(moves) for rule in self.rules)
        if layout.label_column in moved.columns:
            raise InputError(f"the model reads column {layout.label_column}, the label's; give another `label_column`")
        only_words = self.first_field_only or (self.needs_only_words and layout.rules.has_columns)
        return replace(moved, layout=layout.stored(), first_field_only=only_words)

    def settings(self) -> dict[str, Any]:
        """Everything but `tables`, as one flat JSON object."""
        layout = {name: getattr(self.layout, name) for name in STORED} | {"header": list(self.layout.header)}
        return layout | asdict(self.seen) | {name: getattr(self, name) for name in _OWN_SETTINGS}

    @classmethod
    def restore(cls, settings: Mapping[str, Any], tables: Mapping[str, NDArray[Any]]) -> Self:
        """The recipe that a model file describes. Raises ValueError or InputError if it is not a valid one."""
        defaults = cls().settings()
        if any(name not in defaults or type(value) is not type(defaults[name]) for name, value in settings.items()):
            raise ValueError("its recipe has an unknown setting")
        given = defaults | dict(settings)
        given["header"] = tuple(given["header"])
        layout = Layout(**{name: given[name] for name in STORED})
        seen = Seen(**{item.name: given[item.name] for item in fields(Seen)})
        self = cls(layout, seen, tables=tables, **{name: given[name] for name in _OWN_SETTINGS})
        if not (
            layout.is_possible()
            and _are_text([self.template, self.default_label, layout.label_key, *layout.header, *self.lexicon_names])
            and _are_text(rule for rule in self.token_rules if isinstance(rule, str))
            and 0 <= seen.fewest_columns <= seen.most_columns < 1 << 32
            and 0 <= self.context_window <= _WIDEST_WINDOW
            and 0 <= self.vote_weight <= _HEAVIEST_VOTE
            and len(self.lexicons) == len(self.lexicon_names)
            and (self.vectors is not None or not self.vector_rules)
            and not (self.dialect and (self.lexicon_names or self.vector_rules or self.feature_set))
            and (self.rules or self.fields_are_features)
        ):
            raise ValueError("impossible recipe")
        return self


_OWN_SETTINGS = [item.name for item in fields(Recipe) if item.name not in ("layout", "seen", "tables")]


def _are_text(strings: Iterable[str]) -> bool:
    """JSON can spell lone surrogates, which are not text."""
    return not any("\ud800" <= character <= "\udfff" for text in strings if not text.isascii() for character in text)


def _namesake(column: int, old: Layout, new: Layout) -> int:
    """The column of `new` with the name that this one has in `old`."""
    name = old.name_of(column)
    if name not in new.header:
        raise InputError(f"the model needs a column named {quote(name or '')}; add it, or give it that name")
    return new.header.index(name)
