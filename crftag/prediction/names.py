"""The choices of `tag`. The command line imports this without NumPy."""

OUTPUTS = ("labels", "conll", "jsonl")
DECODINGS = ("viterbi", "posterior")
