"""Errors, limits, safe file writing and text for a terminal."""
