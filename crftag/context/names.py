"""The choices of `context`. The command line imports this without NumPy."""

CONTEXTS = ("document", "none")
