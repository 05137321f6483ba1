"""Markov networks of any shape. Only the `network` command uses them."""
