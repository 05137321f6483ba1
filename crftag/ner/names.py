"""The choices of `ner`. The command line imports this without NumPy."""

OUTPUTS = ("jsonl", "text", "conll", "html")
SPLITS = ("auto", "lines", "tokens", "characters")
