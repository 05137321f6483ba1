"""The settings of a `ner` job."""

from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING

from crftag.base.errors import OptionError
from crftag.crf.model import Model
from crftag.ner.finder import Finder, Search
from crftag.ner.names import OUTPUTS, TEXT_OUTPUTS
from crftag.prediction.pipeline import Pipeline

if TYPE_CHECKING:
    from crftag.ner.rules.files import Rules


def default_output(least_sure: int | None) -> str:
    return "jsonl" if least_sure is None else "spans"


@dataclass(frozen=True)
class EntityStyle:
    """How text is read and split, and what is printed."""

    output: str = "jsonl"  # One of names.OUTPUTS.
    split: str = "auto"  # One of names.SPLITS.
    min_confidence: float = 0.0
    headings: bool = False  # There are several files, so show where each starts.
    colour: bool = False
    types: str | Iterable[str] | None = None  # Those to print, as `Finder.chosen` takes them.
    rules: "Rules | None" = None
    text_fields: tuple[str, ...] = ()  # With any, the input is records.
    id_field: str | None = None
    least_sure: int | None = None

    def __post_init__(self) -> None:
        if self.output not in OUTPUTS:
            raise OptionError(f"`output` must be one of {', '.join(OUTPUTS)}, not {self.output!r}")
        if self.id_field is not None and not self.text_fields:
            raise OptionError("`id_field` is for records; name the field that holds their text with `text_field`")
        if self.least_sure is None:
            return
        if not (isinstance(self.least_sure, Integral) and self.least_sure > 0):
            raise OptionError(f"`least_sure` must be a whole number above 0, not {self.least_sure!r}")
        if self.output not in TEXT_OUTPUTS:
            raise OptionError(f'`least_sure` gives texts, which {self.output} does not show; try `output="spans"`')

    @property
    def sources(self) -> list[str]:
        """The members that say where an entity came from. A table leaves out a `file` that an `id` makes needless."""
        has_id = self.id_field is not None
        is_shown = {
            "file": self.output != "csv" or self.headings or not has_id,
            "id": has_id,
            "field": len(self.text_fields) > 1,
        }
        return [name for name, shown in is_shown.items() if shown]

    def search(self, model: Model) -> Search:
        finder = Finder(Pipeline(model)).with_rules(self.rules, self.split)
        return Search(finder, self.split, self.min_confidence, self.types)
