"""The choices of `ner` and `redact`. The command line imports this without NumPy."""

ANNOTATION_OUTPUTS = ("spans", "label-studio")
TEXT_OUTPUTS = ("text", "conll", "html", *ANNOTATION_OUTPUTS)
"""Those that show the text, and not only its entities."""
OUTPUTS = ("jsonl", "csv", "index", *TEXT_OUTPUTS)
SPLITS = ("auto", "lines", "tokens", "characters")
PATTERN_TYPES = ("DATE", "TIME", "MONEY", "PERCENT", "EMAIL", "URL", "PHONE")
"""The types that english.grammar finds."""
THRESHOLD = 0.07
"""`redact` hides a token that is this likely to be in an entity. docs/redaction.md says how it was chosen."""
