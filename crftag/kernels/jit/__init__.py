"""How a kernel becomes machine code. Only this package imports Numba."""
