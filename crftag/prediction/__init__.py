"""The one pipeline from rows to labels, and what `tag` prints."""
