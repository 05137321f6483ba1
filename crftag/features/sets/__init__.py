"""The built-in feature sets, each a template. The command line imports this without NumPy."""

FEATURE_SETS = ("ner", "pos", "chunk")
