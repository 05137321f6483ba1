"""Rows of fields to feature numbers: recipes, templates and lexicons."""
