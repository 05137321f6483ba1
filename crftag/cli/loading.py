"""Load the model that a command names."""

from dataclasses import replace
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crftag.crf.model import Model


def model_for_input(path: str, format: str | None, token_column: int | None, label_column: int | None) -> "Model":
    """The model in a file, set to read input as the options of `inputs.format_options` say."""
    from crftag.reading.settings import reading_as
    from crftag.store.files import load_model

    model = load_model(path)
    recipe = reading_as(model.recipe, format=format, token_column=token_column, label_column=label_column)
    return replace(model, recipe=recipe)
