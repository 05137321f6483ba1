"""Every loop over tokens or weights, as Numba functions on flat arrays."""
