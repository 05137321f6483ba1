"""Kernels over scores, lattices and gradients."""
