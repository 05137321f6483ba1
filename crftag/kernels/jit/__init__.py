"""How a kernel becomes machine code. Only this package imports Numba. docs/kernels.md describes its three paths."""
