"""The choices of `ner`. The command line imports this without NumPy."""

OUTPUTS = ("jsonl", "text", "conll", "html")
SPLITS = ("auto", "lines", "tokens", "characters")
PATTERN_TYPES = ("DATE", "TIME", "MONEY", "PERCENT", "EMAIL", "URL", "PHONE")
"""The types that english.grammar finds."""
