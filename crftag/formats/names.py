"""The names of the formats and the built-in feature sets. The command line imports this without NumPy."""

FORMATS = ("mallet", "conll", "conllu", "crfsuite")
FEATURE_SETS = ("ner", "pos", "chunk")
