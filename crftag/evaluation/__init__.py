"""How good some labels are: scores, mistakes and reports."""

from crftag.evaluation.scores import Counts, Scores
from crftag.evaluation.tally import score

__all__ = ["Counts", "Scores", "score"]
