"""Kernels over bytes and characters."""
