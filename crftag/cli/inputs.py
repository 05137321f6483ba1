"""Options that say how input is laid out, and how its features are made."""

import click

from crftag.cli.common import Command, path_option
from crftag.formats.names import FEATURE_SETS, FORMATS


def format_options(command: Command) -> Command:
    """Adds `format`, `token_column` and `label_column`, which are None unless given."""
    column = click.IntRange(0)
    for option in (
        click.option(
            "--label-column", type=column, metavar="N", help="The label's column, from 0. Default: last; 3 in conllu."
        ),
        click.option(
            "--token-column", type=column, metavar="N", help="The token's column, from 0. Default: 0; 1 in conllu."
        ),
        click.option(
            "--format", type=click.Choice(FORMATS), help="The input's format. Default: the model's, or mallet."
        ),
    ):
        command = option(command)
    return command


def feature_options(command: Command) -> Command:
    """Adds `template` and `features`, which are None unless given, and `lexicon`, a tuple of paths."""
    for option in (
        path_option("--lexicon", multiple=True, help="Add a gazetteer or word classes; may be repeated."),
        path_option("--template", help="Make features with a CRF++ or Wapiti template."),
        click.option("--features", type=click.Choice(FEATURE_SETS), help="Make features with a built-in set."),
    ):
        command = option(command)
    return command
