"""How input becomes features. A model stores its recipe, so tagging cannot disagree with training."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any, Self

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Recipe:
    format: str = "mallet"
    default_label: str = "O"  # The label of tokens outside any entity.
    mallet_splitting: bool = False  # Cut fields at each single space, as SimpleTagger does.
    count_repeats: bool = False  # A feature that a token repeats counts each time.
    first_field_only: bool = False  # The token itself is the only feature.
    tables: Mapping[str, NDArray[Any]] = field(default_factory=dict)  # Bulky parts, stored as flat arrays.

    def settings(self) -> dict[str, Any]:
        """Everything but `tables`, as JSON values."""
        return {item.name: getattr(self, item.name) for item in fields(self) if item.name != "tables"}

    @classmethod
    def restore(cls, settings: Mapping[str, Any], tables: Mapping[str, NDArray[Any]]) -> Self:
        """The recipe that a model file describes. Raises ValueError if it is not a valid one."""
        defaults = cls().settings()
        if any(name not in defaults or type(value) is not type(defaults[name]) for name, value in settings.items()):
            raise ValueError("its recipe has an unknown setting")
        return cls(**settings, tables=tables)
