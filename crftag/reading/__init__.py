"""Whole inputs: their layout, the checks on them, and the corpus that they make."""
