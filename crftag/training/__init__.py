"""From a corpus to a model. This file imports nothing, so that `--help` loads no NumPy."""
