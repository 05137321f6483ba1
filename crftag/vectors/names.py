"""Names of vectors. Apart, so that `--help` loads no NumPy."""

# What `vectors` may be besides a file.
BUNDLED = "bundled"
NONE = "none"

PIECES = "mbert-1"
"""How a model refers to the bundled vectors. Any change to one, by the table or the code, needs a new name."""
