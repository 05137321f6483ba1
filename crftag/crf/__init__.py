"""The model, and the questions that its lattice answers."""
