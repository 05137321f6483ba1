"""Minimise a function of a vector. Nothing here knows of a CRF."""
